#include "wick/backends/cpu/schedules/task_division.h"

#include <algorithm>

#include "wick/backends/cpu/schedules/vector_choice.h"

namespace wick::cpu {

namespace {

using compiler::Term;

/// A position that says where a whole row of a scatter goes. Rows with different values of it never
/// collide, so each thread can take those of a range, in their order.
std::optional<compiler::TermId> row_position(const compiler::Fusion& fusion, const Target& target) {
  if (!fusion.separable || known(sym::extent_of(fusion.result.axes.back()) < target.lanes))
    return std::nullopt;
  for (compiler::TermId id = 0; id < fusion.terms.size(); ++id) {
    const auto* position = fusion.terms[id].as<Term::Position>();
    if (position != nullptr && sym::depends_on(fusion.offset, position->variable)) return id;
  }
  return std::nullopt;
}

}  // namespace

Division divide_axes(const compiler::Fusion& fusion, const Target& target) {
  const std::vector<Sym>& axes = fusion.result.axes;
  const Tuning::Tasks& tuning = target.tuning.tasks;
  Division division;
  if (axes.empty()) return division;
  division.vector = takes_lanes(fusion.terms, fusion.result.term, axes.back(), target);
  if (fusion.ordered || fusion.scanned) {
    const auto moves = [&](const Term& term) {
      return term.as<Term::Position>() != nullptr && term.depends_on(axes.back());
    };
    division.vector &= sym::stride_along(fusion.offset, axes.back()).value_or(0).is(1) &&
                       std::ranges::none_of(fusion.terms, moves);
  }
  if (fusion.ordered) {
    while (fusion.separable && division.parallel + 1 < axes.size() &&
           sym::depends_on(fusion.offset, axes[division.parallel]))
      division.counts.push_back(sym::extent_of(axes[division.parallel++]));
    if (division.vector && !known(product(division.counts) >= target.threads))
      division.owned = row_position(fusion, target);
    if (division.owned) division.counts.emplace_back(target.threads);
    return division;
  }
  if (const std::optional<size_t> banded = transposed_axis(fusion, target.tuning.loops)) {
    for (size_t i = 0; i + 1 < axes.size(); ++i) {
      if (i != banded) division.counts.push_back(sym::extent_of(axes[i]));
    }
    division.counts.push_back(sym::ceil_div(sym::extent_of(axes[*banded]), tuning.transposed_rows));
    division.counts.push_back(sym::ceil_div(sym::extent_of(axes.back()), target.lanes));
    return {axes.size() - 2, true, target.lanes, banded, tuning.transposed_rows, division.counts};
  }

  const size_t limit = compiler::independent_axes(fusion);
  const bool reduces = fusion.scanned || fusion.terms.has_reduction();
  while (division.parallel < limit && !known(product(division.counts) >= tuning.enough)) {
    const Sym& extent = sym::extent_of(axes[division.parallel]);
    if (division.vector && division.parallel + 1 == axes.size()) {
      const int64_t chunk = reduces ? lanes_for(target, extent) : tuning.pointwise_chunk;
      const bool is_short = known(extent <= chunk);
      const bool has_bands = !reduces && !extent.is_constant() && division.parallel > 0;
      if ((is_short && !has_bands) ||
          (reduces && known(product(division.counts) >= tuning.enough_rows)))
        break;
      division.chunk = is_short ? 0 : chunk;
      if (has_bands) {
        // The rows may turn out too short to pay for a task each.
        division.banded = --division.parallel;
        division.band = sym::max(chunk / sym::max(extent, 1), 1);
        division.counts.back() = sym::ceil_div(division.counts.back(), division.band);
      }
      division.counts.push_back(is_short ? Sym(1) : sym::ceil_div(extent, chunk));
      break;
    }
    division.counts.push_back(extent);
    ++division.parallel;
  }
  return division;
}

}  // namespace wick::cpu
