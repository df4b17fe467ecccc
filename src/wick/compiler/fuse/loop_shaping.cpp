#include "wick/compiler/fuse/loop_shaping.h"

#include <algorithm>
#include <cmath>

#include "wick/sym/node.h"
#include "wick/sym/polynomial.h"

namespace wick::compiler {
namespace {

using Loops = std::vector<Sym>;

std::vector<Loops> loop_nests(const Fusion& fusion) {
  std::vector<Loops> nests{fusion.result.axes};
  for (const Term& term : fusion.terms) {
    if (const auto* reduction = term.as<Term::Reduction>()) nests.push_back(reduction->variables);
  }
  return nests;
}

/// Puts `replacement` in place of the run of loops `old`.
Fusion replace_loops(const Fusion& fusion, const Loops& old, const Loops& replacement,
                     const sym::Substitution& values) {
  return rewrite(
      fusion,
      {.expression = [&](const Sym& expression) { return sym::substitute(expression, values); },
       .loops =
           [&](Loops& loops) {
             const auto first = std::ranges::find(loops, sym::id_of(old[0]), sym::id_of);
             if (first == loops.end()) return;
             loops.insert(loops.erase(first, first + std::ssize(old)), replacement.begin(),
                          replacement.end());
           }});
}

/// The mean step through memory along a loop.
double mean_stride(const Sym& offset, const Sym& variable) {
  if (const auto stride = sym::stride_along(offset, variable))
    return std::abs(static_cast<double>(sym::estimate(*stride)));
  const int64_t last = std::max<int64_t>(sym::estimate(sym::extent_of(variable)) - 1, 1);
  const int64_t distance = sym::estimate(sym::substitute(offset, {{sym::id_of(variable), last}})) -
                           sym::estimate(offset);
  return std::abs(static_cast<double>(distance)) / static_cast<double>(last);
}

/// A length f such that some `(c * variable + ...) / (c * f)` would simplify if the loop were
/// split. It is not known to be under `least`.
std::optional<Sym> split_length(const Sym& expression, const Sym& variable, int64_t least) {
  if (!sym::depends_on(expression, variable) || sym::is(expression, sym::Kind::Index))
    return std::nullopt;
  const std::vector<Sym>& args = expression.node()->args;
  for (const Sym& arg : args) {
    if (auto length = split_length(arg, variable, least)) return length;
  }
  if (!sym::is(expression, sym::Kind::FloorDiv) && !sym::is(expression, sym::Kind::Mod))
    return std::nullopt;
  const std::optional<Sym> step = sym::stride_along(args[0], variable);
  std::optional<Sym> length = step ? sym::divide_exactly(args[1], *step) : std::nullopt;
  if (!length || sym::has_index(*length) || length->is(1) || !known(*length >= 0))
    return std::nullopt;
  if (known(*length < least)) return std::nullopt;
  const std::optional<Sym> count = sym::divide_exactly(sym::extent_of(variable), *length);
  return count && !count->is(1) ? length : std::nullopt;
}

bool split_one(Fusion& fusion, int64_t shortest_inner_loop) {
  for (const Loops& nest : loop_nests(fusion)) {
    for (const Sym& variable : nest) {
      std::optional<Sym> length;
      for_each_expression(fusion, [&](const Sym& expression) {
        if (!length)
          length = split_length(expression, variable,
                                &variable == &nest.back() ? shortest_inner_loop : 0);
      });
      if (!length) continue;
      const Sym outer =
          fusion.new_variable(sym::long_divide(sym::extent_of(variable), *length).quotient);
      const Sym inner = fusion.new_variable(*length);
      fusion = replace_loops(fusion, {variable}, {outer, inner},
                             {{sym::id_of(variable), outer * *length + inner}});
      return true;
    }
  }
  return false;
}

/// Whether the expression depends on the two loops only through `outer * extent + inner`.
bool steps_as_one(const Sym& expression, const Sym& outer, const Sym& inner) {
  if (!sym::depends_on(expression, outer) && !sym::depends_on(expression, inner)) return true;
  const std::optional<Sym> long_step = sym::stride_along(expression, outer);
  const std::optional<Sym> short_step = sym::stride_along(expression, inner);
  if (long_step && short_step) return same(*long_step, *short_step * sym::extent_of(inner));
  if (sym::is(expression, sym::Kind::Sum) || sym::is(expression, sym::Kind::Product)) return false;
  return std::ranges::all_of(expression.node()->args,
                             [&](const Sym& arg) { return steps_as_one(arg, outer, inner); });
}

bool merge_one(Fusion& fusion) {
  for (const Loops& nest : loop_nests(fusion)) {
    for (size_t i = 1; i < nest.size(); ++i) {
      const Sym& outer = nest[i - 1];
      const Sym& inner = nest[i];
      bool mergeable = true;
      for_each_expression(fusion, [&](const Sym& expression) {
        mergeable = mergeable && steps_as_one(expression, outer, inner);
      });
      if (!mergeable) continue;
      const Sym merged = fusion.new_variable(sym::extent_of(outer) * sym::extent_of(inner));
      fusion = replace_loops(fusion, {outer, inner}, {merged},
                             {{sym::id_of(outer), 0}, {sym::id_of(inner), merged}});
      return true;
    }
  }
  return false;
}

Fusion share_row_variables(const Fusion& fusion) {
  const Loops& axes = fusion.result.axes;
  const auto is_axis = [&](int64_t id) { return std::ranges::count(axes, id, sym::id_of) > 0; };
  Loops rows;
  bool last_axis_is_a_row = !axes.empty();
  for (const Term& term : fusion.terms) {
    const auto* reduction = term.as<Term::Reduction>();
    if (reduction == nullptr) continue;
    if (!axes.empty() && term.depends_on(axes.back())) last_axis_is_a_row = false;
    if (reduction->variables.size() == 1 && std::ranges::all_of(term.free, is_axis))
      rows.push_back(reduction->variables[0]);
  }
  if (last_axis_is_a_row) rows.insert(rows.begin(), axes.back());
  sym::Substitution shared;
  for (const Sym& row : rows) {
    const Sym& first = *std::ranges::find_if(
        rows, [&](const Sym& other) { return same(sym::extent_of(other), sym::extent_of(row)); });
    if (&first != &row) shared.emplace_back(sym::id_of(row), first);
  }
  if (shared.empty()) return fusion;
  const auto rename = [&](const Sym& expression) { return sym::substitute(expression, shared); };
  return rewrite(fusion, {.expression = rename, .loops = [&](Loops& loops) {
                            std::ranges::transform(loops, loops.begin(), rename);
                          }});
}

}  // namespace

ir::DimOrder order_of_reads(const Terms& terms, TermId root, const sym::Index& axes) {
  ir::DimOrder order = ir::row_major(axes.size());
  const auto moves = [&](const Sym& offset, size_t d) {
    return !axes[d].is_constant() && sym::depends_on(offset, axes[d]);
  };
  Sym offset = 0;
  double largest = 0;
  for (const TermId id : terms.reachable(root)) {
    const auto* load = terms[id].as<Term::Load>();
    if (load == nullptr) continue;
    double elements = 1;
    for (size_t d = 0; d < axes.size(); ++d) {
      if (moves(load->offset, d))
        elements *=
            static_cast<double>(std::max<int64_t>(sym::estimate(sym::extent_of(axes[d])), 2));
    }
    if (elements > largest) std::tie(largest, offset) = std::pair(elements, load->offset);
  }
  std::vector<std::pair<double, int64_t>> moving;
  for (size_t d = 0; d < axes.size(); ++d) {
    if (moves(offset, d)) moving.emplace_back(-mean_stride(offset, axes[d]), d);
  }
  std::ranges::sort(moving);
  auto next = moving.begin();
  for (size_t d = 0; d < axes.size(); ++d) {
    if (moves(offset, d)) order[d] = (next++)->second;
  }
  return order;
}

Fusion split_loops(Fusion fusion, int64_t shortest_inner_loop) {
  if (loop_nests(fusion).size() > 1) {
    fusion = rewrite(fusion, {.add = [](Terms& terms, Term term) {
                       if (auto* reduction = std::get_if<Term::Reduction>(&term.kind)) {
                         const Loops before = reduction->variables;
                         const ir::DimOrder order = order_of_reads(terms, term.operands[0], before);
                         for (size_t i = 0; i < order.size(); ++i)
                           reduction->variables[i] = before[order[i]];
                       }
                       return terms.add(std::move(term));
                     }});
  }
  while (split_one(fusion, shortest_inner_loop)) {
  }
  return fusion;
}

Fusion merge_loops(Fusion fusion) {
  while (merge_one(fusion)) {
  }
  return share_row_variables(fusion);
}

}  // namespace wick::compiler
