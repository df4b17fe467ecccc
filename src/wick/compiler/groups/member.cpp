#include "wick/compiler/groups/member.h"

#include <algorithm>
#include <functional>

#include "wick/base/overloaded.h"
#include "wick/compiler/problems/contraction.h"
#include "wick/sym/node.h"

namespace wick::compiler {
namespace {

using sym::Kind;
using sym::Range;

/// `of_variable` gives the values of each loop variable.
Range range_within(const Sym& expression, const std::function<Range(const Sym&)>& of_variable) {
  if (!sym::has_index(expression)) return sym::range_of(expression);
  const sym::Node& node = *expression.node();
  const auto arg = [&](size_t i) { return range_within(node.args[i], of_variable); };
  if (node.kind == Kind::Index) return of_variable(expression);
  if (node.kind == Kind::Sum) {
    Range total{node.value, node.value};
    for (size_t i = 0; i < node.args.size(); ++i) {
      const Range term = arg(i);
      total.min += std::min(term.min * node.coefficients[i], term.max * node.coefficients[i]);
      total.max += std::max(term.min * node.coefficients[i], term.max * node.coefficients[i]);
    }
    return total;
  }
  if (node.kind == Kind::Min || node.kind == Kind::Max) {
    const auto pick = [&](int64_t a, int64_t b) {
      return (a < b) == (node.kind == Kind::Min) ? a : b;
    };
    const Range a = arg(0);
    const Range b = arg(1);
    return {pick(a.min, b.min), pick(a.max, b.max)};
  }
  if (node.kind == Kind::FloorDiv && node.args[1].is_constant() && node.args[1].value() > 0) {
    const Range a = arg(0);
    const int64_t divisor = node.args[1].value();
    return {sym::floor_div(a.min, divisor), sym::floor_div(a.max, divisor)};
  }
  return sym::range_of(expression);
}

/// Takes out of a load's bounds what only its padding would add to them.
void tighten(Member::Read& read, const Sym& guard, const Member& member) {
  if (sym::is(guard, Kind::And)) {
    for (const Sym& side : guard.node()->args) tighten(read, side, member);
  }
  if (!sym::is(guard, Kind::NonNegative)) return;
  const Sym& gap = guard.node()->args[0];
  const std::vector<Sym> variables = sym::variables_of(gap);
  const auto moves = [&](const Member::Link& link) { return sym::depends_on(gap, link.variable); };
  if (variables.empty() || std::ranges::any_of(member.links, moves)) return;
  const Sym step = sym::stride_along(gap, variables[0]).value_or(0);
  if (step.is(0)) return;
  for (Sym* bound : {&read.least, &read.most}) {
    const Sym factor = sym::stride_along(*bound, variables[0]).value_or(0) / step;
    const Sym rest = *bound - factor * gap;
    const auto remains = [&](const Sym& each) { return sym::depends_on(rest, each); };
    if ((factor.value() > 0) == (bound == &read.least) && std::ranges::none_of(variables, remains))
      *bound = rest;
  }
}

/// Whether its only symbols are in where it reads, as a loop's counter is.
bool has_fixed_form(const Fusion& fusion) {
  sym::Identity form;
  form.add(fusion.offset, fusion.result.sizes());
  for (const Operand& operand : fusion.operands) form.add(operand.sizes());
  if (fusion.composite) identify(form, *fusion.composite);
  for (const Term& term : fusion.terms) {
    form.add(term.guard);
    if (const auto* reduction = term.as<Term::Reduction>()) form.add(reduction->variables);
  }
  return !form.has_symbol();
}

/// The dimension along which the stores lie furthest apart.
std::optional<size_t> outermost_dim(const Fusion& fusion) {
  std::optional<size_t> found;
  int64_t longest = 0;
  for (size_t d = 0; d < fusion.result.axes.size(); ++d) {
    const Sym& axis = fusion.result.axes[d];
    if (axis.is_constant()) continue;
    const std::optional<Sym> stride = sym::stride_along(fusion.offset, axis);
    if (!stride) return std::nullopt;
    if (stride->value() > longest) std::tie(found, longest) = std::pair(d, stride->value());
  }
  return found;
}

/// Adds the links to a composite's operands, if its rows can be those of this dimension.
bool link_operands(Member& member, const Fusion& fusion, size_t dim, const Target& target) {
  const size_t rank = fusion.result.axes.size();
  const auto link = [&](size_t operands) {
    for (const Operand& operand : std::span(fusion.operands).first(operands)) {
      if (dim < operand.axes.size() && !operand.axes[dim].is_constant())
        member.links.push_back({operand.axes[dim]});
    }
    return true;
  };
  const auto keep_to_tiles = [&](const Sym& lines) {
    member.fewest_rows = target.tuning.products.streamed_rows * member.rows / lines.value() + 1;
  };
  const Shape sizes = fusion.result.sizes();
  const Overloaded by_kind{
      [&](const ir::Contraction& op) {
        const auto problem = Contraction::of(fusion);
        if (!op.window && dim < problem.batch_axes.size())
          return !op.grouping && link(fusion.operands.size());
        if (dim == (op.window ? 1 : rank - 1)) return false;
        keep_to_tiles(problem.rows);
        link(1);
        if (!op.window || dim == 0) return true;
        if (member.links.size() == 1) return false;
        const size_t d = dim - 2;
        Member::Link& window = member.links.back();
        window.stride = op.window->stride[d];
        window.first = problem.is_padded() ? -op.window->padding[d].value() : 0;
        window.last = window.first + (problem.tap_axes[d].value() - 1) * op.window->dilation[d];
        return true;
      },
      [&](const ir::Quantization&) {
        keep_to_tiles(product({sizes.begin(), sizes.end() - 1}));
        return dim + 1 < rank && link(1);
      },
      [&](const ir::Attention& op) {
        return dim + 2 < rank && !op.ragged && link(fusion.operands.size());
      },
      [&](const ir::BlockTransform& op) {
        const auto link_blocks = [&](size_t block_dim) {
          for (const Operand& blocks : std::span(fusion.operands).first(op.to_image ? 2 : 1)) {
            if (!blocks.axes[block_dim].is_constant())
              member.links.push_back({blocks.axes[block_dim]});
          }
          return true;
        };
        if (!op.to_image) return dim >= 2 && dim + 1 < rank && link_blocks(dim - 2);
        if (dim == 0) return link_blocks(0);
        // A row is a line of blocks.
        const int64_t side = std::ssize(op.matrix);
        if (dim + 2 != rank || member.rows % side != 0) return false;
        member.rows /= side;
        member.links[0] = {member.links[0].variable, side, 0, side - 1};
        return link_blocks(1);
      },
      [](const auto&) { return false; }};
  return std::visit(by_kind, fusion.composite.value().op);
}

/// Sets the member's cycles and operations.
void estimate_work(Member& member, const Fusion& fusion, const Target& target) {
  Sym steps = 1;
  int cost = 0;
  for (const TermId id : fusion.terms.reachable(fusion.result.term)) {
    const Term& term = fusion.terms[id];
    if (const auto* apply = term.as<Term::Apply>()) cost += ir::cost(apply->op);
    if (term.as<Term::Load>() != nullptr) ++cost;
    if (const auto* reduction = term.as<Term::Reduction>()) {
      Sym own = 1;
      for (const Sym& variable : reduction->variables) own *= sym::extent_of(variable);
      steps = sym::max(steps, own);
    }
  }
  const Shape sizes = fusion.result.sizes();
  Sym products = 0;
  if (fusion.composite && std::holds_alternative<ir::Contraction>(fusion.composite->op)) {
    const auto problem = Contraction::of(fusion);
    products = product(sizes) * problem.taps * problem.depth *
               (problem.grouping ? problem.grouping->size : problem.step);
  } else if (fusion.composite && std::holds_alternative<ir::Attention>(fusion.composite->op)) {
    products = product(sizes) * fusion.operands[1].sizes().end()[-2] * 2;
  }
  if (fusion.composite && std::holds_alternative<ir::BlockTransform>(fusion.composite->op))
    cost += static_cast<int>(2 * target.tuning.winograd.cycles_to_transform_a_vector);
  const auto number = [](const Sym& count) { return static_cast<double>(count.value()); };
  member.flops = 2 * products.value();
  // Two vector instructions in each cycle.
  member.cycles = (number(product(sizes)) * number(steps) * (cost + 1) + number(products)) /
                  number(2 * target.lanes);
}

std::optional<Member> sorting_member(const runtime::Step& step, size_t position,
                                     const Target& target) {
  const auto* host = std::get_if<runtime::HostStep>(&step.action);
  if (host == nullptr || host->function.name != "sort") return std::nullopt;
  const Shape& keys = host->sizes[1];
  const Sym rows = product({keys.begin(), keys.end() - 1});
  const Sym row = sym::variable(0, rows);
  return Member{
      .step = position,
      .array = step.arrays[0],
      .rows = rows.value(),
      .pitch = host->sizes[0].back().value(),
      .links = {{row}},
      .reads = {{step.arrays[1], row * keys.back(), (row + 1) * keys.back() - 1}},
      .is_host = true,
      .cycles = static_cast<double>(product(keys).value()) / static_cast<double>(target.lanes)};
}

}  // namespace

Range Member::reach(const Read& read, Range some_rows) const {
  const auto of_variable = [&](const Sym& variable) {
    const Range all = sym::range_of(variable);
    const auto is_it = [&](const Link& link) { return same(link.variable, variable); };
    const auto link = std::ranges::find_if(links, is_it);
    if (link == links.end()) return all;
    return Range{std::clamp(some_rows.min * link->stride + link->first, all.min, all.max),
                 std::clamp(some_rows.max * link->stride + link->last, all.min, all.max)};
  };
  return {range_within(read.least, of_variable).min, range_within(read.most, of_variable).max};
}

std::optional<Member> member_of(const Draft& draft, size_t step, const Target& target) {
  const std::vector<runtime::ArrayId>& arrays = draft.plan.steps[step].arrays;
  const auto is_fixed = [&](runtime::ArrayId id) {
    const Sym& count = draft.plan.arrays[id].count;
    return count.is_constant() && count.value() > 0;
  };
  if (!std::ranges::all_of(arrays, is_fixed)) return std::nullopt;
  const std::optional<Fusion>& fusion = draft.fusions[step];
  if (!fusion) return sorting_member(draft.plan.steps[step], step, target);
  if (fusion->ordered || fusion->scanned || draft.is_whole_copy(step) || !has_fixed_form(*fusion))
    return std::nullopt;
  const std::optional<size_t> dim = outermost_dim(*fusion);
  if (!dim) return std::nullopt;

  const Sym& axis = fusion->result.axes[*dim];
  Member member{step, arrays[0], sym::extent_of(axis).value()};
  member.links = {{axis}};
  if (fusion->composite) {
    if (!link_operands(member, *fusion, *dim, target)) return std::nullopt;
  } else {
    if (*dim != 0 || independent_axes(*fusion) == 0) return std::nullopt;
    if (fusion->result.axes.size() == 1) member.fewest_rows = target.lanes;
  }
  const int64_t stride = sym::stride_along(fusion->offset, axis).value().value();
  const Range within = sym::range_of(fusion->offset - axis * stride);
  if (within.min >= 0 && within.max < stride) member.pitch = stride * member.links[0].stride;
  for (const Term& term : fusion->terms) {
    const auto* load = term.as<Term::Load>();
    if (load == nullptr) continue;
    const runtime::ArrayId array = arrays[load->array];
    if (sym::has_symbol(load->offset)) {
      member.reads.push_back({array, 0, draft.plan.arrays[array].count - 1});
    } else {
      tighten(member.reads.emplace_back(Member::Read{array, load->offset, load->offset}),
              term.guard.as_int(), member);
    }
  }
  estimate_work(member, *fusion, target);
  return member;
}

Fusion part_of(Fusion fusion, const Member& member, const Sym& start, int64_t length) {
  sym::Substitution values;
  sym::Substitution axes;
  auto* contraction =
      fusion.composite ? std::get_if<ir::Contraction>(&fusion.composite->op) : nullptr;
  const size_t dim = outermost_dim(fusion).value();
  const bool is_padded = contraction != nullptr && dim >= 2 && Contraction::of(fusion).is_padded();
  for (const Member::Link& link : member.links) {
    // A padded image stays whole, so that it ends where it did, and the windows move over it.
    if (is_padded && &link != member.links.data()) {
      contraction->window.value().padding[dim - 2] -= start * link.stride;
      continue;
    }
    const int64_t extent = (length - 1) * link.stride + link.last + 1;
    const Sym axis = extent == 1 ? Sym(0) : fusion.new_variable(extent);
    values.emplace_back(sym::id_of(link.variable), start * link.stride + axis);
    axes.emplace_back(sym::id_of(link.variable), axis);
  }
  return rewrite(fusion,
                 {.expression = [&](const Sym& each) { return sym::substitute(each, values); },
                  .loops =
                      [&](std::vector<Sym>& loops) {
                        for (Sym& loop : loops) loop = sym::substitute(loop, axes);
                        if (!fusion.composite) std::erase_if(loops, std::mem_fn(&Sym::is_constant));
                      }});
}

}  // namespace wick::compiler
