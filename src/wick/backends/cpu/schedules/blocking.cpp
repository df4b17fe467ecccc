#include "wick/backends/cpu/schedules/blocking.h"

#include <algorithm>
#include <numeric>

#include "wick/backends/cpu/groups.h"
#include "wick/backends/cpu/schedules/register_tile.h"

namespace wick::cpu {
namespace {

using compiler::Contraction;
using compiler::Fusion;

/// The length of each of the fewest equal parts that are at most `most` long.
Sym even_part(const Sym& total, const Sym& most) {
  if (!total.is_constant() || !most.is_constant()) return most;
  return sym::ceil_div(total, sym::ceil_div(total, most));
}

bool has_short_epilogue(const Fusion& fusion, int most_cost) {
  int total = 0;
  for (const compiler::TermId id : fusion.terms.reachable(fusion.result.term)) {
    const compiler::Term& term = fusion.terms[id];
    if (const auto* apply = term.as<compiler::Term::Apply>()) {
      // A division is slow, but it is one instruction.
      total += apply->op == ir::ScalarOp::Div && is_floating(term.dtype) ? 1 : ir::cost(apply->op);
    }
    if (term.as<compiler::Term::Position>() != nullptr) return false;
  }
  return total <= most_cost;
}

/// The most panels for a task, up to `most`, that still share out evenly among the threads. They
/// all use each tile of rows while it is in the L1 cache.
int64_t panels_per_task(const Contraction& problem, const Sym& panels, int64_t most,
                        const Target& target) {
  if (!panels.is_constant()) return 1;
  const Sym blocks =
      problem.batches * sym::ceil_div(problem.rows, target.tuning.products.usual_block);
  const int64_t others = blocks.is_constant() ? blocks.value() : 1;
  const int64_t threads = target.threads;
  for (int64_t group = std::min(most, panels.value()); group > 1; --group) {
    const int64_t groups = sym::ceil_div(panels, group).value();
    const bool even = panels.value() % group == 0 && groups * others % threads == 0;
    if (groups * others >= (even ? 1 : 4) * target.tuning.tasks.per_thread * threads)
      return even_part(panels, group).value();
  }
  return 1;
}

/// A block no taller than `first_choice` with which the last thread ends clearly sooner, or else
/// that.
int64_t evened_out(int64_t first_choice, int64_t rows, int64_t others, int64_t tile,
                   const Target& target) {
  const Tuning::Products& tuning = target.tuning.products;
  const auto time = [&](int64_t block) {
    const Sym rounds = sym::ceil_div(others * sym::ceil_div(rows, block), target.threads);
    return static_cast<double>(rounds.value() * (std::min(block, rows) + tuning.panel_rows));
  };
  int64_t best = first_choice;
  for (int64_t block = first_choice - tile; block > 0; block -= tile) {
    if (time(block) * tuning.clear_gain < time(best)) best = block;
  }
  return best;
}

/// Whole tiles, and few enough to give each thread several tasks. Each block has `others` of those.
Sym rows_per_task(const Sym& rows, const Sym& others, int64_t tallest, int64_t tile,
                  const Target& target) {
  const auto in_tiles = [&](const Sym& count) { return sym::ceil_div(count, tile) * tile; };
  // Blocks whose height varies have more short tiles, so they are only for threads that would idle.
  if (!others.is_constant() || (!rows.is_constant() && others.value() >= 2 * target.threads))
    return in_tiles(even_part(rows, tallest));
  const Sym wanted = sym::ceil_div(target.tuning.tasks.per_thread * target.threads, others);
  const Sym most = sym::min(
      sym::max(sym::ceil_div(rows, wanted), target.tuning.products.shortest_block * tile), tallest);
  const Sym block = in_tiles(even_part(rows, most));
  if (!rows.is_constant()) return block;
  return evened_out(block.value(), rows.value(), others.value(), tile, target);
}

/// Whether each thread should keep to its rows, and so read all the weights. Then it also finds its
/// inputs in its own cache, and leaves its results where the next kernel's thread will want them.
bool shares_out_rows(const Contraction& problem, const Blocking& blocking, const Target& target) {
  const Sym weights = blocking.panels * problem.taps * problem.depth * blocking.pitch *
                      size_of(problem.types.right);
  const Sym results = problem.rows * problem.columns * size_of(problem.types.accumulator);
  const Sym inputs = problem.rows * problem.depth * problem.step * size_of(problem.types.left);
  return known(problem.rows > problem.columns * problem.taps) ||
         known(weights <= target.l2_bytes / 2 && weights <= 2 * (inputs + results));
}

int64_t strip_of(int64_t width, const Contraction& problem, const Target& target) {
  const int64_t usual = usual_vectors(target, problem.types.accumulator) * target.lanes;
  return width <= usual + target.lanes ? width : std::gcd(width, usual);
}

}  // namespace

Blocking choose_blocking(const Contraction& problem, const Fusion& fusion, const Target& target) {
  const Tuning::Products& tuning = target.tuning.products;
  const int64_t width = fusion.claim().tile;
  const int64_t each =
      problem.grouping ? GroupLayout(*problem.grouping, target).right_words : problem.step;
  const int64_t strip = strip_of(width, problem, target);
  Blocking blocking{.width = width,
                    .strip = strip,
                    .pitch = width * each,
                    .tile_rows = tile_rows(target, problem.types.accumulator, strip),
                    .panels = sym::ceil_div(problem.columns, width)};
  // A task's chunk, the next one and the rows must all stay in the L2 cache.
  const int64_t steps = target.l2_bytes / 4 / (blocking.pitch * size_of(problem.types.right));
  const Sym panel_steps = sym::max(problem.taps * problem.depth, 1);
  blocking.epilogue_in_registers = (!problem.grouping || has_one_group(problem)) &&
                                   known(panel_steps <= std::min(tuning.shallow, steps)) &&
                                   (problem.columns % width).is(0) &&
                                   has_short_epilogue(fusion, tuning.short_epilogue);
  const int64_t most = (blocking.epilogue_in_registers ? 4 : 1) * tuning.usual_columns / width;
  blocking.group = panel_steps.is_constant()
                       ? panels_per_task(problem, blocking.panels,
                                         std::min(most, steps / panel_steps.value()), target)
                       : 1;
  blocking.groups = sym::ceil_div(blocking.panels, blocking.group);

  const bool one_tap = problem.taps.is(1);
  blocking.chunk_depth = one_tap ? even_part(problem.depth, steps) : problem.depth;
  blocking.chunk_taps =
      one_tap ? Sym(1) : even_part(problem.taps, sym::max(steps / problem.depth, 1));
  blocking.chunks = sym::max(one_tap ? sym::ceil_div(problem.depth, blocking.chunk_depth)
                                     : sym::ceil_div(problem.taps, blocking.chunk_taps),
                             1);
  blocking.epilogue_in_registers &= blocking.chunks.is(1);

  blocking.panels_outermost = !shares_out_rows(problem, blocking, target);
  const int64_t tallest = blocking.panels_outermost ? tuning.tallest_block : tuning.usual_block;
  blocking.block_rows = rows_per_task(problem.rows, blocking.groups * problem.batches, tallest,
                                      blocking.tile_rows, target);
  const Sym& bound = blocking.block_rows.is_constant() ? blocking.block_rows : Sym(tallest);
  blocking.most_rows = sym::ceil_div(bound, blocking.tile_rows).value() * blocking.tile_rows;
  blocking.blocks = sym::ceil_div(problem.rows, blocking.block_rows);
  return blocking;
}

bool tiles_cross_images(const Contraction& problem, const Target& target) {
  const Shape& axes = problem.row_axes;
  return known(axes[0] >= target.tuning.products.large_batch &&
               product({axes.begin() + 1, axes.end()}) <= target.tuning.products.small_image);
}

}  // namespace wick::cpu
