// Divides a contraction into tasks, and picks the schedule: at each call, if the rows vary.
#include <algorithm>

#include "wick/backends/cpu/schedules/group_tile.h"
#include "wick/backends/cpu/schedules/product.h"
#include "wick/backends/cpu/schedules/schedules.h"
#include "wick/sym/polynomial.h"

namespace wick::cpu {
namespace {

using compiler::Contraction;
using kir::Value;

enum Role : uint8_t { Left, Right, Scales };

/// How many of an operand's elements the microkernel takes at once.
int64_t word_of(const Contraction& problem) { return problem.grouping ? 1 : problem.step; }

void locate_task(ProductTask& task) {
  const Blocking& blocking = task.blocking;
  Shape counts{task.problem.batches, blocking.blocks, blocking.groups};
  if (blocking.panels_outermost) std::swap(counts[1], counts[2]);
  // A convolution's groups share their pixels' cache lines.
  const int64_t turn = task.problem.window && !blocking.panels_outermost ? 1 : 0;
  std::rotate(counts.begin(), counts.begin() + turn, counts.end());
  sym::Index index = sym::unflatten(task.builder.task(), counts);
  for (size_t i = 0; i < index.size(); ++i) index[i] = task.builder.named(index[i], counts[i]);
  std::rotate(index.begin(), index.end() - turn, index.end());
  task.batch = index[0];
  task.group = index[blocking.panels_outermost ? 1 : 2];
  task.first_row = index[blocking.panels_outermost ? 2 : 1] * blocking.block_rows;
  if (!blocking.block_rows.is_constant())
    task.first_row = task.builder.named(task.first_row, task.problem.rows);
  task.row_count = part(task.problem.rows, task.first_row, blocking.block_rows);
}

Value row_of_padding(kir::Builder& builder, const Contraction& problem, const Target& target) {
  const Sym length = problem.depth * problem.step;
  const Value row = builder.scratch(problem.types.left, length);
  builder.vector_loop(target.lanes, length, [&](const Sym& k) {
    builder.store(row, k, builder.constant(Element::from_int(problem.outside, row.dtype)));
  });
  return row;
}

}  // namespace

Sym part(const Sym& total, const Sym& first, const Sym& length) {
  return sym::divide_exactly(total, length) ? length : sym::min(total - first, length);
}

// A row that falls on padding reads a stand-in, so the innermost loop tests nothing.
ProductTask::Rows ProductTask::locate(const Shape& rows, const Sym& tap) const {
  const compiler::Operand& left = fusion.operands[Left];
  const auto index = [=, this](int64_t row, const Sym& k) {
    return problem.left(batch, first_row + rows[row], tap, k);
  };
  if (!problem.is_padded()) {
    return {[=, this, &left](int64_t row, const Sym& k) {
      if (problem.step == 1) return terms.element(left, index(row, k));
      const auto [array, offset] = terms.address(left, index(row, 0));
      return builder.load_word(array, offset + k, word_of(problem));
    }};
  }
  std::vector<Value> starts;
  SymBool any_inside = false;
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    const auto [array, offset] = terms.address(left, index(row, 0));
    const SymBool inside = problem.is_inside(index(row, 0));
    starts.push_back(builder.slice(array, offset, inside, outside));
    any_inside = any_inside || inside;
  }
  return {[=, this](int64_t row, const Sym& k) {
            return builder.load_word(starts[row], k, word_of(problem));
          },
          any_inside};
}

compiler::TermEmitter::Address ProductTask::weights(const Panel& panel, const Sym& tap,
                                                    const Sym& k) const {
  return terms.address(fusion.operands[Right], problem.right(batch, panel.number, tap, k, 0));
}

compiler::TermEmitter::Address ProductTask::scales(const Panel& panel, const Sym& tap,
                                                   const Sym& k) const {
  return terms.address(fusion.operands[Scales], problem.right(batch, panel.number, tap, k, 0));
}

Value ProductTask::weight(const Panel& panel, const Sym& tap, const Sym& k,
                          const Sym& column) const {
  if (problem.step == 1)
    return terms.element(fusion.operands[Right],
                         problem.right(batch, panel.number, tap, k, column));
  const auto [array, offset] = weights(panel, tap, k);
  return builder.load_word(array, offset + column * word_of(problem), word_of(problem));
}

Sym ProductTask::cell(const Panel& panel, const Sym& row, const Sym& column) const {
  return (row * blocking.group + panel.slot) * blocking.width + column;
}

void ProductTask::clear_sums(const Panel& panel, const Shape& rows) const {
  if (has_one_group(problem)) return;
  builder.vector_loop(target.lanes, target.lanes, [&](const Sym& lane) {
    for (const Sym& row : rows) {
      for (int64_t column = 0; column < blocking.width; column += target.lanes)
        builder.store(sums, cell(panel, row, column + lane), zero());
    }
  });
}

void ProductTask::for_each_strip(const Panel& panel,
                                 const std::function<void(const Sym&)>& body) const {
  if (blocking.strip == blocking.width) return body(0);
  const Sym columns = part(problem.columns, panel.number * blocking.width, blocking.width);
  builder.loop(sym::ceil_div(columns, blocking.strip), blocking.width / blocking.strip, body);
}

void ProductTask::add_group(const Panel& panel, const Sym& strip, const Rows& left,
                            const Shape& rows, const Sym& tap, const Sym& k) const {
  const Sym first = strip * blocking.strip;
  const GroupOperands operands{
      [&](int64_t row, int64_t word) { return left.element(row, k * problem.step + word); },
      [&](int64_t word, const Sym& column) {
        return weight(panel, tap, k, word * blocking.width + first + column);
      },
      [&](const Sym& column) {
        const auto [array, offset] = scales(panel, tap, k);
        return builder.load(array, offset + first + column);
      }};
  // The floats lie in memory, which leaves the registers to the integers.
  const auto add = [&](int64_t row, const Sym& column, Value a, Value b) {
    if (has_one_group(problem)) return deliver(panel, rows[row], first + column, a * b);
    const Sym place = cell(panel, rows[row], first + column);
    builder.store(sums, place, fma(a, b, builder.load(sums, place)));
  };
  multiply_group(builder, target, {problem.grouping.value(), target}, std::ssize(rows),
                 blocking.strip, operands, add);
}

void ProductTask::deliver(const Panel& panel, const Sym& row, const Sym& column, Value sum) const {
  if (!blocking.epilogue_in_registers) return builder.store(sums, cell(panel, row, column), sum);
  terms.store_product(
      problem.result(batch, first_row + row, panel.number * blocking.width + column), sum);
}

void ProductTask::apply_epilogue(const Panel& first, int64_t panels) const {
  if (blocking.epilogue_in_registers) return;
  const int64_t most = panels * blocking.width;
  const Sym first_column = first.number * blocking.width;
  // A single column drops out of the result's index, which would leave all lanes one address.
  const int64_t lanes = problem.columns.is(1) ? 0
                                              : std::min(lanes_for(target, most),
                                                         problem.columns.is_constant()
                                                             ? lanes_for(target, problem.columns)
                                                             : target.lanes);
  const auto finish = [&](const Sym& count) {
    builder.loop(row_count, blocking.most_rows, [&](const Sym& row) {
      builder.vector_loop(lanes, count, most, [&](const Sym& column) {
        terms.store_product(problem.result(batch, first_row + row, first_column + column),
                            builder.load(sums, cell(first, row, column)));
      });
    });
  };
  const Sym rest = problem.columns % most;
  if (!rest.is_constant() || rest.value() % target.lanes == 0)
    return finish(part(problem.columns, first_column, most));
  // A last vector whose length is known needs no mask to be stored.
  builder.when(first_column + most <= problem.columns, [&] { finish(most); });
  builder.when(first_column + most > problem.columns, [&] { finish(rest); });
}

kir::Kernel schedule_product(const compiler::Fusion& fusion, const Target& target) {
  auto problem = Contraction::of(fusion);
  // Such tiles skip the taps that see only padding, which must then be zero.
  problem.rows_cross_images =
      problem.is_padded() && problem.outside == 0 && tiles_cross_images(problem, target);
  const Blocking blocking = choose_blocking(problem, fusion, target);
  kir::Builder builder(problem.batches * blocking.blocks * blocking.groups, fusion.variable_count);
  ProductTask task{
      builder,
      fusion,
      target,
      problem,
      blocking,
      problem.grouping ? microkernel_for_groups(target) : microkernel_for(problem.types, target),
      {builder, fusion}};
  locate_task(task);
  task.sums = builder.scratch(problem.types.accumulator,
                              blocking.most_rows * blocking.group * blocking.width);
  if (problem.is_padded()) task.outside = row_of_padding(builder, problem, target);
  const SymBool streams = problem.taps.is(1) && !problem.is_padded()
                              ? problem.rows <= target.tuning.products.streamed_rows
                              : SymBool(false);
  builder.when(streams, [&] { multiply_in_streams(task); });
  builder.when(!streams, [&] { multiply_in_tiles(task); });

  const int64_t each = problem.grouping ? problem.grouping->size : problem.step;
  const Sym weights = problem.batches * problem.columns * problem.taps * problem.depth * each;
  // Reading the panels takes time of its own, which matters when there are few rows.
  return builder.finish(weights * (problem.rows + target.tuning.products.reading_rows) /
                            (target.lanes * task.microkernel.step),
                        weights * problem.rows * 2);
}

}  // namespace wick::cpu
