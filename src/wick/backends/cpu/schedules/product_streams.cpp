// One row at a time, as in decoding. The time is that of reading the panels, and memory is faster
// in several streams than in one.
#include "wick/backends/cpu/groups.h"
#include "wick/backends/cpu/schedules/product.h"
#include "wick/backends/cpu/schedules/register_tile.h"

namespace wick::cpu {
namespace {

using kir::Value;
using Panel = ProductTask::Panel;

/// The weights of one step, this many elements further on.
void prefetch(const ProductTask& task, const Panel& panel, const Sym& k, const Sym& ahead) {
  const auto [array, offset] = task.weights(panel, 0, k);
  for (int64_t i = 0; i < task.blocking.pitch; i += task.target.cache_line / size_of(array.dtype))
    task.builder.prefetch(array, offset + ahead + i);
}

/// The streams are parts of the depth, which also gives enough sums to hide their latency.
void stream_row(const ProductTask& task, const Panel& panel, const Sym& row) {
  const Sym& depth = task.problem.depth;
  const int64_t parts = task.target.tuning.products.streams;
  const Sym length = depth / parts;
  const bool decodes =
      task.microkernel.needs_prefetch || !task.terms.is_in_memory(task.fusion.operands[1]);
  const ProductTask::Rows left = task.locate({row}, 0);
  const auto zero = [&](int64_t, const Sym&) { return task.zero(); };
  RegisterTile::with(
      task.builder, task.target, task.microkernel, parts, task.blocking.width, zero,
      [&](RegisterTile& tile) {
        const auto step = [&](int64_t part, const Sym& k) {
          if (decodes) prefetch(task, panel, k, depth * task.blocking.pitch);
          tile.multiply_add(part, left.element(0, k * task.problem.step),
                            [&](const Sym& column) { return task.weight(panel, 0, k, column); });
        };
        task.builder.loop(length, [&](const Sym& k) {
          for (int64_t part = 0; part < parts; ++part) step(part, part * length + k);
        });
        task.builder.loop(depth % parts, [&](const Sym& k) { step(0, parts * length + k); });
        tile.for_each_total(
            [&](const Sym& column, Value sum) { task.deliver(panel, row, column, sum); });
      });
}

void stream_rows(const ProductTask& task) {
  const Blocking& blocking = task.blocking;
  const Sym first = task.group * blocking.group;
  task.builder.loop(
      part(blocking.panels, first, blocking.group), blocking.group, [&](const Sym& slot) {
        task.builder.loop(task.row_count, blocking.most_rows,
                          [&](const Sym& row) { stream_row(task, {first + slot, slot}, row); });
      });
  task.apply_epilogue({first, 0}, blocking.group);
}

/// Panels of narrow integers are too short to cut. So the streams are the task's panels, which lie
/// far apart here, and each of which the next task continues.
void stream_groups(const ProductTask& task) {
  kir::Builder& builder = task.builder;
  const compiler::Contraction& problem = task.problem;
  const Blocking& blocking = task.blocking;
  const Sym count = builder.named(sym::ceil_div(blocking.panels - task.group, blocking.groups),
                                  blocking.group + 1);
  const auto for_each_panel = [&](const std::function<void(const Panel&)>& body) {
    builder.loop(count, blocking.group,
                 [&](const Sym& slot) { body({task.group + slot * blocking.groups, slot}); });
  };
  const int64_t ahead = task.target.tuning.products.stream_lead / size_of(problem.types.right);
  // A row's errors are a second row, which adds to the same sums.
  const auto stream = [&](size_t parts) {
    builder.loop(task.row_count, blocking.most_rows, [&](const Sym& row) {
      const ProductTask::Rows whole = task.locate({row}, 0);
      const ProductTask::Rows left{[&](int64_t part, const Sym& k) {
        return whole.element(0, part * problem.depth * problem.step + k);
      }};
      for_each_panel([&](const Panel& panel) { task.clear_sums(panel, {row}); });
      builder.loop(problem.depth, [&](const Sym& k) {
        for_each_panel([&](const Panel& panel) {
          prefetch(task, panel, k, ahead);
          const auto [scales, offset] = task.scales(panel, 0, k);
          builder.prefetch(scales, offset + ahead / size_of(scales.dtype));
          task.for_each_strip(panel, [&](const Sym& strip) {
            task.add_group(panel, strip, left, Shape(parts, row), 0, k);
          });
        });
      });
    });
  };
  const SymBool has_errors =
      keeps_errors(problem.grouping.value(), problem.batches * problem.rows, task.target);
  builder.when(has_errors, [&] { stream(2); });
  builder.when(!has_errors, [&] { stream(1); });
  for_each_panel([&](const Panel& panel) { task.apply_epilogue(panel, 1); });
}

}  // namespace

void multiply_in_streams(const ProductTask& task) {
  task.problem.grouping ? stream_groups(task) : stream_rows(task);
}

}  // namespace wick::cpu
