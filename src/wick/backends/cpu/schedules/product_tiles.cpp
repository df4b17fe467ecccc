// A task walks each of its panels in chunks that fit the L2 cache, runs a register tile over each
// few rows, and prefetches the next chunk meanwhile. The sums wait in scratch memory, and a plain
// loop then applies the epilogue; but where both are short, the epilogue works on the registers, so
// that its stores overlap the next tile's products.
#include <algorithm>
#include <bit>

#include "wick/backends/cpu/schedules/product.h"
#include "wick/backends/cpu/schedules/register_tile.h"

namespace wick::cpu {
namespace {

using kir::Value;
using Rows = ProductTask::Rows;

/// One tile of rows, over one chunk of one strip of a panel.
class Tile {
 public:
  /// `number` counts from the block's first tile.
  Tile(const ProductTask& task, ProductTask::Panel panel, Sym strip, const Sym& chunk, Shape rows,
       Sym number)
      : task_(task),
        problem_(task.problem),
        blocking_(task.blocking),
        builder_(task.builder),
        panel_(std::move(panel)),
        strip_(std::move(strip)),
        chunk_(chunk),
        rows_(std::move(rows)),
        number_(std::move(number)),
        first_tap_(problem_.taps.is(1) ? Sym(0) : chunk * blocking_.chunk_taps),
        first_k_(problem_.taps.is(1) ? chunk * blocking_.chunk_depth : Sym(0)),
        depth_(problem_.taps.is(1) ? part(problem_.depth, first_k_, blocking_.chunk_depth)
                                   : problem_.depth) {}

  void multiply_groups() const {
    builder_.when(chunk_ == 0 && strip_ == 0, [&] { task_.clear_sums(panel_, rows_); });
    for_each_tap([&](const Sym& tap, const Rows& left) {
      builder_.loop(depth_, blocking_.chunk_depth, [&](const Sym& k) {
        prefetch(tap, k, 1);
        task_.add_group(panel_, strip_, left, rows_, first_tap_ + tap, first_k_ + k);
      });
    });
  }

  void multiply() const {
    const Sym first = strip_ * blocking_.strip;
    const auto initial = [&](int64_t row, const Sym& column) {
      return chunk_.is(0)
                 ? task_.zero()
                 : builder_.load(task_.sums, task_.cell(panel_, rows_[row], first + column),
                                 chunk_ > 0);
    };
    RegisterTile::with(
        builder_, task_.target, task_.microkernel, std::ssize(rows_), blocking_.strip, initial,
        [&](RegisterTile& tile) {
          const auto step = [&](const Rows& left, const Sym& tap, const Sym& k) {
            tile.multiply_add(
                [&](int64_t row) { return left.element(row, (first_k_ + k) * problem_.step); },
                [&](const Sym& column) {
                  return task_.weight(panel_, first_tap_ + tap, first_k_ + k, first + column);
                });
          };
          if (has_short_taps()) {
            for_each_step(step);
          } else {
            for_each_tap([&](const Sym& tap, const Rows& left) {
              tile.loop(depth_, blocking_.chunk_depth, [&](const Sym& k, int64_t steps) {
                prefetch(tap, k, steps);
                step(left, tap, k);
              });
            });
          }
          tile.for_each([&](int64_t row, const Sym& column, Value sum) {
            task_.deliver(panel_, rows_[row], first + column, sum);
          });
        });
  }

 private:
  /// Then working out a tap's place from its number would take longer than its steps do.
  bool has_short_taps() const {
    return !problem_.taps.is(1) && !problem_.is_padded() && blocking_.chunks.is(1) &&
           depth_.is_constant() && depth_.value() <= task_.target.tuning.products.few_channels;
  }

  /// With a loop for each dimension of the window, from `dim` on, so that addresses move by
  /// strides.
  void for_each_step(const std::function<void(const Rows&, const Sym&, const Sym&)>& step,
                     size_t dim = 0, const Sym& tap = 0) const {
    if (dim < problem_.tap_axes.size()) {
      const Sym& count = problem_.tap_axes[dim];
      return builder_.loop(count,
                           [&](const Sym& i) { for_each_step(step, dim + 1, tap * count + i); });
    }
    const Rows left = task_.locate(rows_, tap);
    for (int64_t k = 0; k < depth_.value(); ++k) {
      if (k > 0) builder_.fence();
      step(left, tap, k);
    }
  }

  void for_each_tap(const std::function<void(const Sym& tap, const Rows&)>& body) const {
    const Sym taps = part(problem_.taps, first_tap_, blocking_.chunk_taps);
    builder_.loop(taps, blocking_.chunk_taps, [&](const Sym& tap) {
      const Rows left = task_.locate(rows_, first_tap_ + tap);
      // Across images, neighbouring rows meet padding at the same taps.
      builder_.when(problem_.rows_cross_images ? left.any_inside : SymBool(true),
                    [&] { body(tap, left); });
    });
  }

  /// The next chunk, or group of panels, follows this one in memory. Each tile of the block fetches
  /// its share of it, for `run` steps from this one.
  void prefetch(const Sym& tap, const Sym& k, int64_t run) const {
    if (blocking_.groups.is(1) && blocking_.chunks.is(1) && problem_.batches.is(1)) return;
    const auto [array, start] = task_.weights(panel_, first_tap_, first_k_);
    const Sym steps =
        sym::min(blocking_.chunk_taps * blocking_.chunk_depth, problem_.taps * problem_.depth);
    const Sym tiles =
        sym::ceil_div(sym::min(problem_.rows, blocking_.block_rows), blocking_.tile_rows);
    const int64_t strips = blocking_.width / blocking_.strip;
    const Sym share = sym::ceil_div(blocking_.pitch, tiles * strips);
    const Sym step = (number_ * strips + strip_) * steps + tap * blocking_.chunk_depth + k;
    const Sym offset = start + steps * blocking_.group * blocking_.pitch + step * share;
    const int64_t line = task_.target.cache_line / size_of(array.dtype);
    // These are enough for a share that is not known, unless there are very few tiles.
    const Sym length = share * run;
    const int64_t count = length.is_constant()
                              ? sym::ceil_div(length, line).value()
                              : std::max<int64_t>(blocking_.pitch / strips / line / 4, 2);
    for (int64_t i = 0; i < count; ++i) builder_.prefetch(array, offset + length * i / count);
  }

  const ProductTask& task_;
  const compiler::Contraction& problem_;
  const Blocking& blocking_;
  kir::Builder& builder_;
  ProductTask::Panel panel_;
  Sym strip_;
  Sym chunk_;
  Shape rows_;
  Sym number_;
  /// Of the chunk.
  Sym first_tap_, first_k_, depth_;
};

void multiply_chunk(const ProductTask& task, const Sym& chunk) {
  const Blocking& blocking = task.blocking;
  const Sym first_panel = task.group * blocking.group;
  const int64_t rows = blocking.tile_rows;
  Sym first = 0;
  Sym number = 0;
  const auto run = [&](const Sym& count, int64_t height) {
    task.builder.loop(count, blocking.most_rows / height, [&](const Sym& i) {
      Shape tile_rows{task.builder.named(first + i * height, blocking.most_rows - height + 1)};
      while (std::ssize(tile_rows) < height) tile_rows.push_back(tile_rows.back() + 1);
      task.builder.loop(part(blocking.panels, first_panel, blocking.group), blocking.group,
                        [&](const Sym& slot) {
                          const ProductTask::Panel panel{first_panel + slot, slot};
                          task.for_each_strip(panel, [&](const Sym& strip) {
                            const Tile tile(task, panel, strip, chunk, tile_rows, number + i);
                            task.problem.grouping ? tile.multiply_groups() : tile.multiply();
                          });
                        });
    });
    first += count * height;
    number += count;
  };
  if (task.problem.rows.is_constant()) {
    // Only the last block has short tiles.
    const int64_t last = (task.problem.rows.value() - 1) % blocking.most_rows + 1;
    const Sym is_last = (task.row_count == last).as_int();
    const auto [taller, shorter] = even_tiles(last, rows);
    const Sym others = (1 - is_last) * (blocking.most_rows / rows);
    const int64_t whole =
        (taller.rows == rows ? taller.count : 0) + (shorter.rows == rows ? shorter.count : 0);
    run(others + is_last * whole, rows);
    for (const Tiles& tiles : {taller, shorter}) {
      if (tiles.rows != rows && tiles.count > 0) run(is_last * tiles.count, tiles.rows);
    }
    return;
  }
  run(task.row_count / rows, rows);
  for (int64_t height = std::bit_floor(static_cast<uint64_t>(rows - 1)); height > 0; height /= 2)
    run(task.row_count % rows / height % 2, height);
}

}  // namespace

void multiply_in_tiles(const ProductTask& task) {
  task.builder.loop(task.blocking.chunks, [&](const Sym& chunk) { multiply_chunk(task, chunk); });
  task.apply_epilogue({task.group * task.blocking.group, 0}, task.blocking.group);
}

}  // namespace wick::cpu
