#include "wick/backends/cpu/schedules/prefetch_rows.h"

namespace wick::cpu {

using compiler::Term;
using compiler::TermId;

void prefetch_rows(kir::Builder& builder, const compiler::Fusion& fusion,
                   compiler::TermEmitter terms, const Sym& step, const Target& target) {
  const Sym& row = fusion.result.axes.end()[-2];
  const Sym& column = fusion.result.axes.back();
  const Sym& width = sym::extent_of(column);
  if (fusion.terms.has_reduction() || fusion.scanned || known(width < target.lanes)) return;
  const Tuning::Loops& tuning = target.tuning.loops;
  terms.trust();
  terms.bind(row, sym::min(step + tuning.rows_ahead, sym::extent_of(row) - 1));
  terms.bind(column, 0);

  // Computes the positions in an offset, if it is that of a row in a table beyond the cache.
  const auto locate = [&](const Sym& offset, DType dtype) {
    std::vector<TermId> positions;
    bool is_far = false;
    for (TermId id = 0; id < fusion.terms.size(); ++id) {
      const Term& term = fusion.terms[id];
      const auto* position = term.as<Term::Position>();
      if (position == nullptr || !sym::depends_on(offset, position->variable)) continue;
      if (term.depends_on(column)) return false;
      positions.push_back(id);
      is_far |=
          term.depends_on(row) &&
          !known(sym::extent_of(position->variable) * width * size_of(dtype) <= target.l2_bytes);
    }
    if (!is_far || !sym::stride_along(offset, column).value_or(0).is(1)) return false;
    for (const TermId id : positions) terms.get(id);
    return true;
  };
  for (const Term& term : fusion.terms) {
    const auto* load = term.as<Term::Load>();
    if (load == nullptr || !locate(load->offset, term.dtype)) continue;
    const auto [array, offset] = terms.address(*load);
    const int64_t line = target.cache_line / size_of(term.dtype);
    const Sym lines = sym::min(sym::ceil_div(width, line), tuning.prefetched_lines);
    const auto fetch = [&](const Sym& i) { builder.prefetch(array, offset + i * line); };
    if (!lines.is_constant()) builder.loop(lines, tuning.prefetched_lines, fetch);
    for (int64_t i = 0; lines.is_constant() && i < lines.value(); ++i) fetch(i);
  }
}

}  // namespace wick::cpu
