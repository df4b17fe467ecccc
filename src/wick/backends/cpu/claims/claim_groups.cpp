// Rounds the weights at load and the other operand at each call, both as `GroupLayout` has them.
#include <algorithm>

#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/claims/tiles.h"
#include "wick/backends/cpu/groups.h"
#include "wick/compiler/precision/rounding.h"

namespace wick::cpu {
namespace {

using compiler::Contraction;
using ir::Expr;
using ir::ScalarOp;

constexpr DType f32 = DType::Float32;
constexpr DType i32 = DType::Int32;

/// From [outer, group, element, column] to [outer, group, 1, word, 1, column].
Expr in_words(Expr integers, const GroupLayout& layout) {
  const Shape& from = integers.sizes();
  const int64_t in_a_byte = layout.steps / layout.right_words;
  const Shape sizes{from[0], from[1], 4, layout.right_words, in_a_byte, from[3]};
  const sym::Index at = sym::axes_of(sizes);
  const Expr shifts{
      integers.graph,
      integers.graph->add({ir::Iota{at[2] * 8 + at[4] * 4}, {}, DType::Int64, sizes})};
  const Expr bits = apply(ScalarOp::And, integers.reshape(sizes) + layout.zero, 0xff);
  return apply(ScalarOp::Shl, bits, shifts.to(i32)).reduce(ScalarOp::Add, {2, 4}).stored();
}

/// Moves one dimension to the place of another.
Expr moved(Expr x, size_t from, size_t to) {
  const auto move = [](Shape list, size_t old_place, size_t new_place) {
    const Sym item = list[old_place];
    list.erase(list.begin() + static_cast<int64_t>(old_place));
    list.insert(list.begin() + static_cast<int64_t>(new_place), item);
    return list;
  };
  const Shape sizes = move(x.sizes(), from, to);
  return x.view(sizes, move(sym::axes_of(sizes), to, from));
}

/// Whether it is a few pointwise operations on the results of kernels, which rounding can take
/// over.
bool is_pointwise(const ir::Graph& graph, ir::Value value, int steps = 8) {
  const ir::Node& node = graph[value];
  if (node.is<ir::Composite>() || node.is<ir::Fill>() || node.is<ir::Input>()) return true;
  return steps > 0 && (node.is<ir::Map>() || node.is_view()) &&
         std::ranges::all_of(
             node.inputs, [&](ir::Value input) { return is_pointwise(graph, input, steps - 1); });
}

Expr round_left(const Claimer& claimer, const Contraction& problem, const GroupLayout& layout) {
  const ir::Grouping& grouping = problem.grouping.value();
  Expr x = claimer.operand(0);
  const size_t rank = x.sizes().size();
  const size_t depth_dim = problem.window ? 1 : rank - 1;
  if (problem.window || !is_pointwise(claimer.graph, x.value))
    x.value = claimer.graph.stage(x.value, ir::Stage::Need::UnitStride,
                                  with_innermost(rank, static_cast<int64_t>(depth_dim)));
  const Sym groups = sym::ceil_div(x.sizes()[depth_dim], grouping.size);
  x = moved(x, depth_dim, rank - 1).with_length(rank - 1, groups * grouping.size).to(f32);
  Shape sizes = x.sizes();
  sizes.back() = groups * layout.left_words() * (grouping.refines ? 2 : 1);
  const ir::Composite op{ir::Quantization{grouping}, {{ir::row_major(rank)}}};
  return moved({x.graph, x.graph->add({op, {x.value}, i32, sizes})}, rank - 1, depth_dim);
}

}  // namespace

ir::Value claim_groups(const Claimer& claimer, const Contraction& problem) {
  const ir::Grouping& grouping = problem.grouping.value();
  const GroupLayout layout(grouping, claimer.target);
  const int64_t tile = claimer.tile_width(problem.columns, layout.microkernel);
  const Sym groups = sym::ceil_div(problem.depth, grouping.size);
  const Sym panels = sym::ceil_div(problem.columns, tile);

  Expr weights = claimer.operand(1);
  weights = weights.with_length(weights.sizes().size() - 2, groups * grouping.size);
  weights.value = compiler::in_panels(claimer.graph, weights.to(f32).value,
                                      std::ssize(problem.batch_axes), tile);
  const compiler::Rounded rounded = compiler::round_weights(
      weights.reshape({problem.batches * panels, problem.taps * groups, grouping.size, tile}),
      grouping);
  const auto by_group = [&](Expr x, int64_t each) {
    Shape sizes = weights.sizes();
    sizes.end()[-2] = groups;
    sizes.back() = each * tile;
    return x.reshape(sizes);
  };

  return add_tiles(claimer, problem, {problem.window, grouping, layout.left_words()},
                   {round_left(claimer, problem, layout),
                    by_group(in_words(rounded.integers, layout), layout.right_words),
                    by_group(rounded.scales, 1)},
                   f32, tile)
      .value;
}

}  // namespace wick::cpu
