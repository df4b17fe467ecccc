// A task is one block of rows by one panel of columns. It walks the panel in chunks that fit the L2
// cache, runs a register tile over each few rows, and prefetches the next chunk meanwhile. The sums
// wait in scratch memory, and a plain loop then applies the epilogue.
#include <algorithm>

#include "wick/backends/cpu/product.h"
#include "wick/backends/cpu/register_tile.h"
#include "wick/backends/cpu/schedules.h"
#include "wick/compiler/term_emitter.h"
#include "wick/runtime/threads.h"

namespace wick::cpu {
namespace {

using compiler::Fusion;
using kir::Value;

constexpr int64_t cache_line = 64;
// A block's sums should stay in the L1 cache, unless a taller block saves a pass over the panel.
constexpr int64_t usual_block = 96;
constexpr int64_t tallest_block = 256;
constexpr int64_t tasks_per_thread = 4;
// The tile for the last rows when their number is not known.
constexpr int64_t spare_rows = 2;

struct Blocking {
  int64_t width;
  int64_t tile_rows;
  int64_t block_rows;
  Sym blocks;
  Sym panels;
  /// A chunk is some whole taps or, if there is only one tap, a part of the depth.
  Sym chunks;
  Sym chunk_taps;
  Sym chunk_depth;
  /// Neighbouring tasks share a panel rather than a block of rows.
  bool panels_outermost;
};

/// The length of each of the fewest equal parts that are at most `most` long.
Sym even_part(const Sym& total, const Sym& most) {
  if (!total.is_constant() || !most.is_constant()) return most;
  return sym::ceil_div(total, sym::ceil_div(total, most));
}

Blocking choose_blocking(const Product& problem, const Fusion& fusion, const Target& target,
                         int64_t width, DType dtype) {
  Blocking blocking{.width = width,
                    .tile_rows = tile_rows(target, dtype, width),
                    .panels = sym::ceil_div(problem.columns, width)};
  const int64_t steps =
      target.l2_bytes / 4 / (width * size_of(fusion.terms[fusion.operands[1].term].dtype));
  const bool one_tap = problem.taps.is(1);
  blocking.chunk_depth = one_tap ? even_part(problem.depth, steps) : problem.depth;
  blocking.chunk_taps =
      one_tap ? Sym(1) : even_part(problem.taps, sym::max(steps / problem.depth, 1));
  blocking.chunks = sym::max(one_tap ? sym::ceil_div(problem.depth, blocking.chunk_depth)
                                     : sym::ceil_div(problem.taps, blocking.chunk_taps),
                             1);
  blocking.panels_outermost = !known(problem.rows > problem.columns * problem.taps);

  int64_t rows = blocking.panels_outermost ? tallest_block : usual_block;
  if (const Sym others = blocking.panels * problem.batches;
      problem.rows.is_constant() && others.is_constant()) {
    const int64_t wanted = sym::ceil_div(tasks_per_thread * num_threads(), others).value();
    rows = std::min(rows,
                    std::max(sym::ceil_div(problem.rows, wanted).value(), 4 * blocking.tile_rows));
  }
  blocking.block_rows =
      sym::ceil_div(even_part(problem.rows, rows), blocking.tile_rows).value() * blocking.tile_rows;
  blocking.blocks = sym::ceil_div(problem.rows, blocking.block_rows);
  return blocking;
}

class Scheduler {
 public:
  Scheduler(const Fusion& fusion, const Target& target, int64_t width)
      : target_(target),
        problem_(product_of(fusion)),
        left_(fusion.operands[0]),
        right_(fusion.operands[1]),
        dtype_(fusion.terms[left_.term].dtype),
        blocking_(choose_blocking(problem_, fusion, target, width, dtype_)),
        builder_(problem_.batches * blocking_.blocks * blocking_.panels, fusion.variable_count),
        terms_(builder_, fusion) {}

  kir::Kernel run() {
    locate_task();
    sums_ = builder_.scratch(dtype_, blocking_.block_rows * blocking_.width);
    if (problem_.inside) {
      zeros_ = builder_.scratch(dtype_, problem_.depth);
      builder_.vector_loop(problem_.depth, [&](const Sym& k) {
        builder_.store(zeros_, k, builder_.constant(0, dtype_));
      });
    }
    builder_.loop(blocking_.chunks, [&](const Sym& chunk) { multiply_block(chunk); });
    apply_epilogue();
    const Sym products =
        problem_.batches * problem_.rows * problem_.columns * problem_.taps * problem_.depth;
    // Reading the panels takes time of its own, which matters when there are few rows.
    const Sym reads = problem_.batches * problem_.columns * problem_.taps * problem_.depth;
    return builder_.finish((products + reads * 2) / target_.lanes, products * 2);
  }

 private:
  void locate_task() {
    Shape counts{problem_.batches, blocking_.blocks, blocking_.panels};
    if (blocking_.panels_outermost) std::swap(counts[1], counts[2]);
    sym::Index task = sym::unflatten(builder_.task(), counts);
    for (size_t i = 0; i < task.size(); ++i) task[i] = builder_.named(task[i], counts[i]);
    batch_ = task[0];
    panel_ = task[blocking_.panels_outermost ? 1 : 2];
    first_row_ = task[blocking_.panels_outermost ? 2 : 1] * blocking_.block_rows;
    row_count_ = sym::min(problem_.rows - first_row_, blocking_.block_rows);
  }

  void multiply_block(const Sym& chunk) {
    const int64_t rows = blocking_.tile_rows;
    const Sym whole = row_count_ / rows;
    builder_.loop(kir::For::Mode::Serial, whole, blocking_.block_rows / rows,
                  [&](const Sym& tile) { multiply_tile(chunk, tile * rows, rows, false); });
    if (problem_.rows.is_constant()) {
      const int64_t rest = problem_.rows.value() % rows;
      if (rest != 0)
        builder_.when(row_count_ % rows != 0,
                      [&] { multiply_tile(chunk, whole * rows, rest, false); });
      return;
    }
    const int64_t spare = rows % spare_rows == 0 ? spare_rows : 1;
    builder_.loop(
        kir::For::Mode::Serial, sym::ceil_div(row_count_ % rows, spare), rows,
        [&](const Sym& tile) { multiply_tile(chunk, whole * rows + tile * spare, spare, true); });
  }

  /// `first` counts from the block's first row. With `clamp`, rows past the end repeat the last.
  void multiply_tile(const Sym& chunk, const Sym& first, int64_t rows, bool clamp) {
    const bool one_tap = problem_.taps.is(1);
    const Sym first_tap = one_tap ? Sym(0) : chunk * blocking_.chunk_taps;
    const Sym first_k = one_tap ? chunk * blocking_.chunk_depth : Sym(0);
    const Sym depth =
        one_tap ? sym::min(problem_.depth - first_k, blocking_.chunk_depth) : problem_.depth;
    const auto cell = [&](int64_t row, const Sym& column) {
      return (first + row) * blocking_.width + column;
    };
    const auto initial = [&](int64_t row, const Sym& column) {
      return chunk.is(0) ? builder_.constant(0, dtype_)
                         : builder_.load(sums_, cell(row, column), chunk > 0);
    };
    std::vector<Sym> row_numbers;
    for (int64_t row = 0; row < rows; ++row) {
      row_numbers.push_back(clamp ? sym::min(first_row_ + first + row, problem_.rows - 1)
                                  : first_row_ + first + row);
    }
    RegisterTile::with(builder_, target_, rows, blocking_.width, initial, [&](RegisterTile& tile) {
      const Sym taps = sym::min(problem_.taps - first_tap, blocking_.chunk_taps);
      builder_.loop(kir::For::Mode::Serial, taps, blocking_.chunk_taps, [&](const Sym& tap) {
        const Rows left = locate_rows(row_numbers, first_tap + tap);
        builder_.when(problem_.padding_is_shared ? left.any_inside : SymBool(true), [&] {
          builder_.loop(kir::For::Mode::Serial, depth, blocking_.chunk_depth, [&](const Sym& k) {
            prefetch(first_tap, first_k, first, tap * blocking_.chunk_depth + k);
            tile.multiply_add(
                [&](int64_t row) { return left.element(row, first_k + k); },
                [&](const Sym& column) {
                  return cast(terms_.element(right_, problem_.right(batch_, panel_, first_tap + tap,
                                                                    first_k + k, column)),
                              dtype_);
                });
          });
        });
      });
      tile.for_each([&](int64_t row, const Sym& column, Value sum) {
        builder_.store(sums_, cell(row, column), sum);
      });
    });
  }

  struct Rows {
    std::function<Value(int64_t row, const Sym& k)> element;
    SymBool any_inside = true;
  };

  /// A row that falls on padding reads zeros, so the innermost loop tests nothing.
  Rows locate_rows(const std::vector<Sym>& rows, const Sym& tap) {
    if (!problem_.inside) {
      return {[=, this](int64_t row, const Sym& k) {
        return terms_.element(left_, problem_.left(batch_, rows[row], tap, k));
      }};
    }
    std::vector<Value> starts;
    SymBool any_inside = false;
    for (const Sym& row : rows) {
      const sym::Index index = problem_.left(batch_, row, tap, 0);
      const auto [array, offset] = terms_.address(left_, index);
      const SymBool inside = problem_.inside(index);
      starts.push_back(builder_.slice(array, offset, inside, zeros_));
      any_inside = any_inside || inside;
    }
    return {[=, this](int64_t row, const Sym& k) { return builder_.load(starts[row], k); },
            any_inside};
  }

  /// The next chunk follows this one in memory. Each tile of the block fetches its share of it.
  void prefetch(const Sym& first_tap, const Sym& first_k, const Sym& first_row, const Sym& step) {
    if (blocking_.panels.is(1) && blocking_.chunks.is(1)) return;
    const auto [array, start] =
        terms_.address(right_, problem_.right(batch_, panel_, first_tap, first_k, 0));
    const Sym steps =
        sym::min(blocking_.chunk_taps * blocking_.chunk_depth, problem_.taps * problem_.depth);
    const Sym tiles =
        sym::ceil_div(sym::min(problem_.rows, blocking_.block_rows), blocking_.tile_rows);
    const Sym share = sym::ceil_div(blocking_.width, tiles);
    const Sym offset =
        start + steps * blocking_.width + (first_row / blocking_.tile_rows * steps + step) * share;
    const int64_t line = cache_line / size_of(array.dtype);
    for (int64_t ahead = 0; ahead < (share.is_constant() ? share.value() : 1); ahead += line)
      builder_.prefetch(array, offset + ahead);
  }

  void apply_epilogue() {
    const Sym first_column = panel_ * blocking_.width;
    const Sym columns = sym::min(problem_.columns - first_column, blocking_.width);
    // A single column drops out of the result's index, which would leave all lanes one address.
    const auto mode = problem_.columns.is(1) ? kir::For::Mode::Serial : kir::For::Mode::Vector;
    builder_.loop(kir::For::Mode::Serial, row_count_, blocking_.block_rows, [&](const Sym& row) {
      builder_.loop(mode, columns, blocking_.width, [&](const Sym& column) {
        terms_.store_product(problem_.result(batch_, first_row_ + row, first_column + column),
                             builder_.load(sums_, row * blocking_.width + column));
      });
    });
  }

  const Target& target_;
  Product problem_;
  const compiler::Operand& left_;
  const compiler::Operand& right_;
  DType dtype_;
  Blocking blocking_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  Sym batch_;
  Sym panel_;
  Sym first_row_;
  Sym row_count_;
  Value sums_;
  Value zeros_;
};

}  // namespace

kir::Kernel schedule_product(const Fusion& fusion, const Target& target) {
  return Scheduler(fusion, target, fusion.claim().tile).run();
}

}  // namespace wick::cpu
