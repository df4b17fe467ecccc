// A kernel that only changes the layout of what it computes. A task computes a block with its lanes
// along the reads, into scratch memory, and turns that into place square by square.
#include "wick/backends/cpu/schedules/schedules.h"
#include "wick/compiler/fuse/term_emitter.h"

namespace wick::cpu {
namespace {

using compiler::Fusion;
using compiler::Term;

/// One axis, as a task has it. The last block moves back to be whole, if the axis is long enough.
struct Side {
  Sym axis;
  int64_t most;
  Sym first;

  const Sym& extent() const { return sym::extent_of(axis); }
  Sym length() const { return sym::min(extent(), most); }
};

Side side_of(const Sym& axis, const Target& target) {
  const int64_t most = target.tuning.tasks.transposed_rows;
  const Sym& extent = sym::extent_of(axis);
  if (!extent.is_constant()) return {axis, most};
  const Sym even = sym::ceil_div(extent, sym::ceil_div(extent, most));
  return {axis, sym::ceil_div(even, target.lanes).value() * target.lanes};
}

}  // namespace

std::optional<size_t> axis_of_all_reads(const Fusion& fusion, const Target& target) {
  const sym::Index& axes = fusion.result.axes;
  if (axes.size() < 2 || fusion.ordered || fusion.scanned || fusion.terms.has_reduction() ||
      fusion.terms.can_fail() || fusion.checks != Fusion::Checks::Inline ||
      known(sym::extent_of(axes.back()) < target.lanes) ||
      !sym::stride_along(fusion.offset, axes.back()).value_or(0).is(1))
    return std::nullopt;
  for (size_t i = axes.size() - 1; i-- > 0;) {
    bool is_needed = false;
    bool fits =
        sym::stride_along(fusion.offset, axes[i]) && !known(sym::extent_of(axes[i]) < target.lanes);
    for (const Term& term : fusion.terms) {
      const auto* load = term.as<Term::Load>();
      if (load == nullptr || !sym::depends_on(load->offset, axes[i])) continue;
      fits &= sym::stride_along(load->offset, axes[i]).value_or(0).is(1);
      // Neighbours in the result, however the offset gets from one to the next.
      const Sym moved = sym::substitute(load->offset, {{sym::id_of(axes.back()), 1}}) -
                        sym::substitute(load->offset, {{sym::id_of(axes.back()), 0}});
      is_needed |= !known(moved > -target.lanes && moved < target.lanes);
    }
    if (fits && is_needed) return i;
  }
  return std::nullopt;
}

kir::Kernel schedule_squares(const Fusion& fusion, size_t read_axis, const Target& target) {
  sym::Index outer = fusion.result.axes;
  Side rows = side_of(outer[read_axis], target);
  Side columns = side_of(outer.back(), target);
  outer.pop_back();
  outer.erase(outer.begin() + static_cast<int64_t>(read_axis));
  Shape counts;
  for (const Sym& axis : outer) counts.push_back(sym::extent_of(axis));
  for (const Side& side : {rows, columns})
    counts.push_back(sym::ceil_div(side.extent(), side.most));

  kir::Builder builder(product(counts), fusion.variable_count);
  compiler::TermEmitter terms(builder, fusion);
  sym::Index task = sym::unflatten(builder.task(), counts);
  for (size_t i = 0; i < outer.size(); ++i) terms.bind(outer[i], builder.named(task[i], counts[i]));
  for (Side* side : {&columns, &rows}) {
    side->first = builder.named(sym::min(task.back() * side->most, side->extent() - side->length()),
                                side->extent());
    task.pop_back();
  }
  const auto at = [&](const Sym& row, const Sym& column) {
    compiler::TermEmitter inner = terms;
    inner.bind(rows.axis, rows.first + row);
    inner.bind(columns.axis, columns.first + column);
    return inner;
  };

  const kir::Value block = builder.scratch(fusion.arrays[0], rows.most * columns.most);
  builder.loop(columns.length(), columns.most, [&](const Sym& column) {
    builder.vector_loop(
        lanes_for(target, rows.length()), rows.length(), rows.most, [&](const Sym& row) {
          builder.store(block, column * rows.most + row, at(row, column).get(fusion.result.term));
        });
  });

  const int64_t lanes = target.lanes;
  const auto for_each = [&](const Side& side, int64_t step, const kir::Builder::Body& body) {
    builder.loop(sym::ceil_div(side.length(), step), side.most / step, [&](const Sym& i) {
      body(builder.named(sym::min(i * step, side.length() - step), side.most));
    });
  };
  const Sym pitch = sym::stride_along(fusion.offset, rows.axis).value();
  const SymBool has_squares = rows.extent() >= lanes && columns.extent() >= lanes;
  for (const int64_t step : {lanes, int64_t{1}}) {
    builder.when(step == 1 ? !has_squares : has_squares, [&] {
      for_each(rows, step, [&](const Sym& row) {
        for_each(columns, step, [&](const Sym& column) {
          const auto [array, offset] = at(row, column).destination();
          const Sym cell = column * rows.most + row;
          step == 1 ? builder.store(array, offset, builder.load(block, cell))
                    : builder.transpose(block, array, {lanes, {cell, rows.most}, {offset, pitch}});
        });
      });
    });
  }
  int cost = 4 * target.tuning.loops.memory_cost;
  for (const Term& term : fusion.terms) {
    if (const auto* apply = term.as<Term::Apply>()) cost += ir::cost(apply->op);
  }
  return builder.finish(product(fusion.result.sizes()) * cost / lanes);
}

}  // namespace wick::cpu
