// A task is one block of rows by a few panels of columns. It walks each panel in chunks that fit
// the L2 cache, runs a register tile over each few rows, and prefetches the next chunk meanwhile.
// The sums wait in scratch memory, and a plain loop then applies the epilogue; but where both are
// short, the epilogue works on the registers, so that its stores overlap the next tile's products.
#include <algorithm>
#include <bit>

#include "wick/backends/cpu/schedules/blocking.h"
#include "wick/backends/cpu/schedules/group_tile.h"
#include "wick/backends/cpu/schedules/register_tile.h"
#include "wick/backends/cpu/schedules/schedules.h"
#include "wick/compiler/fuse/term_emitter.h"
#include "wick/sym/polynomial.h"

namespace wick::cpu {
namespace {

using compiler::Fusion;
using kir::Value;

compiler::Contraction problem_of(const Fusion& fusion, const Target& target) {
  auto problem = compiler::Contraction::of(fusion);
  // Such tiles skip the taps that see only padding, which must then be zero.
  problem.rows_cross_images =
      problem.is_padded() && problem.outside == 0 && tiles_cross_images(problem, target);
  return problem;
}

/// The length of the part that starts at `first`, a multiple of `length`.
Sym part(const Sym& total, const Sym& first, const Sym& length) {
  return sym::divide_exactly(total, length) ? length : sym::min(total - first, length);
}

class Scheduler {
 public:
  Scheduler(const Fusion& fusion, const Target& target)
      : target_(target),
        problem_(problem_of(fusion, target)),
        microkernel_(problem_.grouping ? microkernel_for_groups(target)
                                       : microkernel_for(problem_.types, target)),
        operands_(fusion.operands),
        left_(fusion.operands[0]),
        right_(fusion.operands[1]),
        dtype_(problem_.types.accumulator),
        blocking_(choose_blocking(problem_, fusion, target)),
        builder_(problem_.batches * blocking_.blocks * blocking_.groups, fusion.variable_count),
        terms_(builder_, fusion) {}

  kir::Kernel run() {
    locate_task();
    sums_ = builder_.scratch(dtype_, blocking_.most_rows * task_columns());
    if (problem_.is_padded()) {
      outside_ = builder_.scratch(problem_.types.left, problem_.depth * problem_.step);
      builder_.vector_loop(target_.lanes, problem_.depth * problem_.step, [&](const Sym& k) {
        builder_.store(outside_, k,
                       builder_.constant(Element::from_int(problem_.outside, outside_.dtype)));
      });
    }
    const SymBool streams = problem_.taps.is(1) && !problem_.is_padded()
                                ? problem_.rows <= target_.tuning.products.streamed_rows
                                : SymBool(false);
    builder_.when(streams, [&] { problem_.grouping ? stream_groups() : stream_rows(); });
    builder_.when(!streams, [&] {
      builder_.loop(blocking_.chunks, [&](const Sym& chunk) { multiply_block(chunk); });
    });
    if (!blocking_.epilogue_in_registers) apply_epilogue();

    const int64_t each = problem_.grouping ? problem_.grouping->size : problem_.step;
    const Sym weights = problem_.batches * problem_.columns * problem_.taps * problem_.depth * each;
    // Reading the panels takes time of its own, which matters when there are few rows.
    return builder_.finish(weights * (problem_.rows + 2) / (target_.lanes * microkernel_.step),
                           weights * problem_.rows * 2);
  }

 private:
  /// Some rows of the left operand, at one tap.
  struct Rows {
    /// `k` counts elements, and the result is a word of them.
    std::function<Value(int64_t row, const Sym& k)> element;
    SymBool any_inside = true;
  };

  int64_t task_columns() const { return blocking_.group * blocking_.width; }

  void locate_task() {
    Shape counts{problem_.batches, blocking_.blocks, blocking_.groups};
    if (blocking_.panels_outermost) std::swap(counts[1], counts[2]);
    sym::Index task = sym::unflatten(builder_.task(), counts);
    for (size_t i = 0; i < task.size(); ++i) task[i] = builder_.named(task[i], counts[i]);
    batch_ = task[0];
    first_panel_ = task[blocking_.panels_outermost ? 1 : 2] * blocking_.group;
    first_row_ = task[blocking_.panels_outermost ? 2 : 1] * blocking_.block_rows;
    if (!blocking_.block_rows.is_constant()) first_row_ = builder_.named(first_row_, problem_.rows);
    row_count_ = part(problem_.rows, first_row_, blocking_.block_rows);
  }

  void for_each_panel(const std::function<void()>& body) {
    builder_.loop(part(blocking_.panels, first_panel_, blocking_.group), blocking_.group,
                  [&](const Sym& panel) {
                    panel_ = first_panel_ + panel;
                    body();
                  });
  }

  Value weight(const Sym& tap, const Sym& k, const Sym& column) {
    if (problem_.step == 1)
      return terms_.element(right_, problem_.right(batch_, panel_, tap, k, column));
    const auto [array, offset] = terms_.address(right_, problem_.right(batch_, panel_, tap, k, 0));
    return builder_.load_word(array, offset + column * word(), word());
  }

  /// How many of an operand's elements the microkernel takes at once.
  int64_t word() const { return problem_.grouping ? 1 : problem_.step; }

  /// Rows count from the block's first, and columns from the panel's.
  Sym cell(const Sym& row, const Sym& column) const {
    return row * task_columns() + (panel_ - first_panel_) * blocking_.width + column;
  }

  void deliver(const Sym& row, const Sym& column, Value sum) {
    if (!blocking_.epilogue_in_registers) return builder_.store(sums_, cell(row, column), sum);
    terms_.store_product(
        problem_.result(batch_, first_row_ + row, panel_ * blocking_.width + column), sum);
  }

  void prefetch_next_panel(const Sym& k) {
    const bool is_decoded = !terms_.is_in_memory(right_);
    if (!microkernel_.needs_prefetch && !is_decoded) return;
    const auto [array, offset] = terms_.address(right_, problem_.right(batch_, panel_, 0, k, 0));
    for (int64_t column = 0; column < blocking_.pitch;
         column += target_.cache_line / size_of(array.dtype))
      builder_.prefetch(array, offset + problem_.depth * blocking_.pitch + column);
  }

  /// One row at a time, over several parts of the depth at once. That gives enough sums to hide
  /// their latency, and memory is faster in several streams than in one.
  void stream_rows() {
    const int64_t parts = target_.tuning.products.streams;
    const Sym length = problem_.depth / parts;
    const auto zero = [&](int64_t, const Sym&) { return builder_.constant(0, dtype_); };
    for_each_panel([&] {
      builder_.loop(row_count_, blocking_.most_rows, [&](const Sym& row) {
        const Rows left = locate_rows({first_row_ + row}, 0);
        RegisterTile::with(
            builder_, target_, microkernel_, parts, blocking_.width, zero, [&](RegisterTile& tile) {
              const auto step = [&](int64_t part, const Sym& k) {
                prefetch_next_panel(k);
                tile.multiply_add(part, left.element(0, k * problem_.step),
                                  [&](const Sym& column) { return weight(0, k, column); });
              };
              builder_.loop(length, [&](const Sym& k) {
                for (int64_t part = 0; part < parts; ++part) step(part, part * length + k);
              });
              builder_.loop(problem_.depth % parts,
                            [&](const Sym& k) { step(0, parts * length + k); });
              tile.for_each_total([&](const Sym& column, Value sum) { deliver(row, column, sum); });
            });
      });
    });
  }

  /// One row at a time. Where it has its errors, they are a second row that adds to the same sums.
  void stream_groups() {
    const auto stream = [&](int64_t parts) {
      for_each_panel([&] {
        builder_.loop(row_count_, blocking_.most_rows, [&](const Sym& row) {
          const Rows whole = locate_rows({first_row_ + row}, 0);
          const Rows left{[&](int64_t part, const Sym& k) {
            return whole.element(0, part * problem_.depth * problem_.step + k);
          }};
          clear_sums(row, 1);
          builder_.loop(problem_.depth, [&](const Sym& group) {
            prefetch_next_panel(group);
            add_group(left, std::vector(parts, row), 0, group);
          });
        });
      });
    };
    const SymBool has_errors =
        keeps_errors(problem_.grouping.value(), problem_.batches * problem_.rows, target_);
    builder_.when(has_errors, [&] { stream(2); });
    builder_.when(!has_errors, [&] { stream(1); });
  }

  void clear_sums(const Sym& first, int64_t rows) {
    builder_.vector_loop(target_.lanes, blocking_.width, [&](const Sym& column) {
      for (int64_t row = 0; row < rows; ++row)
        builder_.store(sums_, cell(first + row, column), builder_.constant(0, dtype_));
    });
  }

  /// `rows` count from the block's first, and say where each of `left` adds its products.
  void add_group(const Rows& left, const std::vector<Sym>& rows, const Sym& tap, const Sym& group) {
    const ir::Grouping& grouping = problem_.grouping.value();
    const GroupOperands operands{
        [&](int64_t row, int64_t word) { return left.element(row, group * problem_.step + word); },
        [&](int64_t word, const Sym& column) {
          return weight(tap, group, word * blocking_.width + column);
        },
        [&](const Sym& column) {
          return terms_.element(operands_[2], problem_.right(batch_, panel_, tap, group, column));
        }};
    multiply_group(builder_, target_, {grouping, target_}, std::ssize(rows), blocking_.width,
                   operands, sums_,
                   [&](int64_t row, const Sym& column) { return cell(rows[row], column); });
  }

  void multiply_block(const Sym& chunk) {
    const int64_t rows = blocking_.tile_rows;
    Sym first = 0;
    Sym number = 0;
    const auto run = [&](const Sym& count, int64_t height) {
      builder_.loop(count, blocking_.most_rows / height, [&](const Sym& tile) {
        const Sym start = builder_.named(first + tile * height, blocking_.most_rows - height + 1);
        for_each_panel([&] { multiply_tile(chunk, start, height, number + tile); });
      });
      first += count * height;
      number += count;
    };
    if (problem_.rows.is_constant()) {
      // Only the last block has short tiles.
      const int64_t last = (problem_.rows.value() - 1) % blocking_.most_rows + 1;
      const Sym is_last = (row_count_ == last).as_int();
      const auto [taller, shorter] = even_tiles(last, rows);
      const Sym others = (1 - is_last) * (blocking_.most_rows / rows);
      const int64_t whole =
          (taller.rows == rows ? taller.count : 0) + (shorter.rows == rows ? shorter.count : 0);
      run(others + is_last * whole, rows);
      for (const Tiles& tiles : {taller, shorter}) {
        if (tiles.rows != rows && tiles.count > 0) run(is_last * tiles.count, tiles.rows);
      }
      return;
    }
    run(row_count_ / rows, rows);
    for (int64_t height = std::bit_floor(static_cast<uint64_t>(rows - 1)); height > 0; height /= 2)
      run(row_count_ % rows / height % 2, height);
  }

  /// `first` counts from the block's first row, and `number` from its first tile.
  void multiply_tile(const Sym& chunk, const Sym& first, int64_t rows, const Sym& number) {
    const bool one_tap = problem_.taps.is(1);
    const Sym first_tap = one_tap ? Sym(0) : chunk * blocking_.chunk_taps;
    const Sym first_k = one_tap ? chunk * blocking_.chunk_depth : Sym(0);
    const Sym depth =
        one_tap ? part(problem_.depth, first_k, blocking_.chunk_depth) : problem_.depth;
    std::vector<Sym> in_block;
    std::vector<Sym> row_numbers;
    for (int64_t row = 0; row < rows; ++row) {
      in_block.push_back(first + row);
      row_numbers.push_back(first_row_ + first + row);
    }
    const auto for_each_tap = [&](const std::function<void(const Sym&, const Rows&)>& body) {
      const Sym taps = part(problem_.taps, first_tap, blocking_.chunk_taps);
      builder_.loop(taps, blocking_.chunk_taps, [&](const Sym& tap) {
        const Rows left = locate_rows(row_numbers, first_tap + tap);
        // Across images, neighbouring rows meet padding at the same taps.
        builder_.when(problem_.rows_cross_images ? left.any_inside : SymBool(true),
                      [&] { body(tap, left); });
      });
    };
    const auto fetch = [&](const Sym& tap, const Sym& k, int64_t run) {
      prefetch(first_tap, first_k, number, tap * blocking_.chunk_depth + k, run);
    };
    if (problem_.grouping) {
      builder_.when(chunk == 0, [&] { clear_sums(first, rows); });
      for_each_tap([&](const Sym& tap, const Rows& left) {
        builder_.loop(depth, blocking_.chunk_depth, [&](const Sym& group) {
          fetch(tap, group, 1);
          add_group(left, in_block, first_tap + tap, first_k + group);
        });
      });
      return;
    }
    const auto initial = [&](int64_t row, const Sym& column) {
      return chunk.is(0) ? builder_.constant(0, dtype_)
                         : builder_.load(sums_, cell(in_block[row], column), chunk > 0);
    };
    RegisterTile::with(
        builder_, target_, microkernel_, rows, blocking_.width, initial, [&](RegisterTile& tile) {
          for_each_tap([&](const Sym& tap, const Rows& left) {
            tile.loop(depth, blocking_.chunk_depth, [&](const Sym& k, int64_t run) {
              fetch(tap, k, run);
              tile.multiply_add(
                  [&](int64_t row) { return left.element(row, (first_k + k) * problem_.step); },
                  [&](const Sym& column) { return weight(first_tap + tap, first_k + k, column); });
            });
          });
          tile.for_each([&](int64_t row, const Sym& column, Value sum) {
            deliver(in_block[row], column, sum);
          });
        });
  }

  /// A row that falls on padding reads a stand-in, so the innermost loop tests nothing.
  Rows locate_rows(const std::vector<Sym>& rows, const Sym& tap) {
    if (!problem_.is_padded()) {
      return {[=, this](int64_t row, const Sym& k) {
        if (problem_.step == 1)
          return terms_.element(left_, problem_.left(batch_, rows[row], tap, k));
        const auto [array, offset] =
            terms_.address(left_, problem_.left(batch_, rows[row], tap, 0));
        return builder_.load_word(array, offset + k, word());
      }};
    }
    std::vector<Value> starts;
    SymBool any_inside = false;
    for (const Sym& row : rows) {
      const sym::Index index = problem_.left(batch_, row, tap, 0);
      const auto [array, offset] = terms_.address(left_, index);
      const SymBool inside = problem_.is_inside(index);
      starts.push_back(builder_.slice(array, offset, inside, outside_));
      any_inside = any_inside || inside;
    }
    return {
        [=, this](int64_t row, const Sym& k) { return builder_.load_word(starts[row], k, word()); },
        any_inside};
  }

  /// The next chunk, or group of panels, follows this one in memory. Each tile of the block fetches
  /// its share of it.
  void prefetch(const Sym& first_tap, const Sym& first_k, const Sym& tile, const Sym& step,
                int64_t run) {
    if (blocking_.groups.is(1) && blocking_.chunks.is(1) && problem_.batches.is(1)) return;
    const auto [array, start] =
        terms_.address(right_, problem_.right(batch_, panel_, first_tap, first_k, 0));
    const Sym steps =
        sym::min(blocking_.chunk_taps * blocking_.chunk_depth, problem_.taps * problem_.depth);
    const Sym tiles =
        sym::ceil_div(sym::min(problem_.rows, blocking_.block_rows), blocking_.tile_rows);
    const Sym share = sym::ceil_div(blocking_.pitch, tiles);
    const Sym offset =
        start + steps * blocking_.group * blocking_.pitch + (tile * steps + step) * share;
    const int64_t line = target_.cache_line / size_of(array.dtype);
    // These are enough for a share that is not known, unless there are very few tiles.
    const Sym length = share * run;
    const int64_t count = length.is_constant() ? sym::ceil_div(length, line).value()
                                               : std::max<int64_t>(blocking_.pitch / line / 4, 2);
    for (int64_t i = 0; i < count; ++i) builder_.prefetch(array, offset + length * i / count);
  }

  void apply_epilogue() {
    const Sym first_column = first_panel_ * blocking_.width;
    const Sym columns = part(problem_.columns, first_column, task_columns());
    // A single column drops out of the result's index, which would leave all lanes one address.
    const int64_t lanes =
        problem_.columns.is(1)
            ? 0
            : std::min(lanes_for(target_, task_columns()),
                       problem_.columns.is_constant() ? lanes_for(target_, problem_.columns)
                                                      : target_.lanes);
    builder_.loop(row_count_, blocking_.most_rows, [&](const Sym& row) {
      builder_.vector_loop(lanes, columns, task_columns(), [&](const Sym& column) {
        terms_.store_product(problem_.result(batch_, first_row_ + row, first_column + column),
                             builder_.load(sums_, row * task_columns() + column));
      });
    });
  }

  const Target& target_;
  compiler::Contraction problem_;
  const Microkernel& microkernel_;
  const std::vector<compiler::Operand>& operands_;
  const compiler::Operand& left_;
  const compiler::Operand& right_;
  DType dtype_;
  Blocking blocking_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  Sym batch_;
  Sym first_panel_;
  Sym panel_;
  Sym first_row_;
  Sym row_count_;
  Value sums_;
  Value outside_;
};

}  // namespace

kir::Kernel schedule_product(const Fusion& fusion, const Target& target) {
  return Scheduler(fusion, target).run();
}

}  // namespace wick::cpu
