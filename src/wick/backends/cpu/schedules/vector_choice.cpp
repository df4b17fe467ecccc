#include "wick/backends/cpu/schedules/vector_choice.h"

#include <algorithm>
#include <set>

#include "wick/backends/cpu/strides.h"
#include "wick/sym/node.h"

namespace wick::cpu {
namespace {

using compiler::Term;
using compiler::TermId;
using compiler::Terms;

/// What a load with this stride between its lanes costs beyond a plain one.
double cost_of(const Sym& stride, const Target& target) {
  if (!is_spread(stride)) return 0;
  return is_shuffled(stride) ? static_cast<double>(std::abs(stride.value())) / 4
                             : target.tuning.loops.gather_cost;
}

/// The cost for each element of the reads under `root`, with the lanes along `variable`.
double cost_along(const Terms& terms, TermId root, const Sym& variable, const Target& target) {
  double cost = 1;
  for (const TermId id : terms.reachable(root)) {
    const auto* load = terms[id].as<Term::Load>();
    if (load == nullptr || !terms[id].depends_on(variable)) continue;
    const bool from_data = std::ranges::any_of(
        terms[id].operands, [&](TermId position) { return terms[position].depends_on(variable); });
    const std::optional<Sym> stride = sym::stride_along(load->offset, variable);
    cost += from_data || !stride ? target.tuning.loops.gather_cost : cost_of(*stride, target);
  }
  const Sym& extent = sym::extent_of(variable);
  const int64_t filled =
      extent.is_constant() ? std::clamp<int64_t>(extent.value(), 1, target.lanes) : target.lanes;
  return cost / static_cast<double>(filled);
}

/// The reductions that run inside the variable's loop, but not inside one another.
void collect_inner(const Terms& terms, TermId id, const Sym& variable, std::vector<bool>& seen,
                   std::vector<TermId>& found) {
  if (seen[id] || !terms[id].depends_on(variable)) return;
  seen[id] = true;
  if (terms[id].as<Term::Reduction>() != nullptr) {
    found.push_back(id);
    return;
  }
  for (const TermId operand : terms[id].operands)
    collect_inner(terms, operand, variable, seen, found);
}

std::vector<TermId> inner_reductions(const Terms& terms, TermId root, const Sym& variable) {
  std::vector<bool> seen(terms.size());
  std::vector<TermId> found;
  collect_inner(terms, root, variable, seen, found);
  return found;
}

/// With the lanes on the reduction's own loop, or on one inside it.
double best_cost(const Terms& terms, TermId reduction, const Target& target) {
  const Sym& variable = terms[reduction].as<Term::Reduction>()->variables.back();
  const TermId body = terms[reduction].operands[0];
  double best = cost_along(terms, body, variable, target);
  for (const TermId inner : inner_reductions(terms, body, variable))
    best = std::min(best, best_cost(terms, inner, target));
  return best;
}

void collect_edges(const Sym& condition, const Sym& variable, std::set<int64_t>& edges) {
  if (sym::is(condition, sym::Kind::And) || sym::is(condition, sym::Kind::Or)) {
    for (const Sym& side : condition.node()->args) collect_edges(side, variable, edges);
  } else if (sym::is(condition, sym::Kind::NonNegative)) {
    const Sym& gap = condition.node()->args[0];
    if (const Sym first = variable - gap; first.is_constant()) edges.insert(first.value());
    if (const Sym last = gap + variable; last.is_constant()) edges.insert(last.value() + 1);
  }
}

void collect_bounds(const Sym& condition, const Sym& variable, const sym::Index& axes,
                    Interior& interior) {
  if (sym::is(condition, sym::Kind::And)) {
    for (const Sym& side : condition.node()->args) collect_bounds(side, variable, axes, interior);
  }
  if (!sym::is(condition, sym::Kind::NonNegative)) return;
  const Sym& gap = condition.node()->args[0];
  const auto is_axis = [&](const Sym& each) {
    return std::ranges::count(axes, sym::id_of(each), sym::id_of) > 0;
  };
  const Sym step = sym::stride_along(gap, variable).value_or(0);
  if (!(step.is(1) || step.is(-1)) || !std::ranges::all_of(sym::variables_of(gap), is_axis)) return;
  interior.conditions.push_back(condition);
  step.is(1) ? interior.starts.push_back(variable - gap)
             : interior.ends.push_back(gap + variable + 1);
}

}  // namespace

bool takes_lanes(const Terms& terms, TermId root, const Sym& variable, const Target& target) {
  double saving = 0;
  for (const TermId reduction : inner_reductions(terms, root, variable)) {
    saving += best_cost(terms, reduction, target) - cost_along(terms, reduction, variable, target);
  }
  return saving >= 0;
}

bool gathers_along(const Terms& terms, const Sym& variable) {
  return std::ranges::any_of(terms, [&](const Term& term) {
    return term.as<Term::Position>() != nullptr && term.depends_on(variable);
  });
}

Shape edges_along(const compiler::Fusion& fusion, const Sym& variable,
                  const Tuning::Loops& tuning) {
  const Sym& extent = sym::extent_of(variable);
  std::set<int64_t> found;
  for (const Term& term : fusion.terms) collect_edges(term.guard.as_int(), variable, found);
  std::erase_if(found, [&](int64_t edge) { return edge <= 0 || !known(edge < extent); });
  Shape edges{0};
  if (found.size() <= tuning.most_edges) edges.insert(edges.end(), found.begin(), found.end());
  edges.push_back(extent);
  return edges;
}

std::optional<Interior> interior_along(const compiler::Fusion& fusion, const Sym& variable) {
  std::optional<Interior> found;
  for (const Term& term : fusion.terms) {
    Interior own;
    collect_bounds(term.guard.as_int(), variable, fusion.result.axes, own);
    if (own.conditions.empty()) continue;
    // The parts of a concatenation have no run in common.
    if (found && !same(found->conditions, own.conditions)) return std::nullopt;
    found = std::move(own);
  }
  return found;
}

std::optional<size_t> transposed_axis(const compiler::Fusion& fusion, const Tuning::Loops& tuning) {
  const sym::Index& axes = fusion.result.axes;
  if (axes.size() < 2 || fusion.ordered || fusion.scanned ||
      known(sym::extent_of(axes.back()) <= tuning.long_row) || fusion.terms.has_reduction())
    return std::nullopt;
  for (const Term& term : fusion.terms) {
    const auto* load = term.as<Term::Load>();
    if (load == nullptr) continue;
    const Sym across = sym::stride_along(load->offset, axes.back()).value_or(0);
    if (known(across < tuning.far_apart)) continue;
    for (size_t i = 0; i + 1 < axes.size(); ++i) {
      if (sym::stride_along(load->offset, axes[i]).value_or(0).is(1)) return i;
    }
  }
  return std::nullopt;
}

}  // namespace wick::cpu
