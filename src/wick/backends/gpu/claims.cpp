#include "wick/backends/gpu/claims.h"

#include <bit>

#include "wick/backends/gpu/schedules.h"
#include "wick/ir/expr.h"

namespace wick::gpu {
namespace {

using compiler::Contraction;
using ir::Expr;
using ir::Value;

/// In memory, at any strides. What it repeats is stored once.
Value in_memory(ir::Graph& graph, Value value) {
  const Shape distinct = distinct_sizes(graph, value);
  const sym::Index axes = sym::axes_of(distinct);
  const Value stored = graph.stage(graph.view(value, distinct, axes), ir::Stage::Need::Strided,
                                   ir::row_major(axes.size()));
  sym::Index source = sym::axes_of(graph[value].sizes);
  for (size_t d = 0; d < source.size(); ++d) source[d] = distinct[d].is(1) ? 0 : source[d];
  return graph.view(stored, graph[value].sizes, source);
}

Expr claimed(ir::Graph& graph, const ir::Composite& composite, std::vector<Value> operands,
             DType dtype, const Shape& sizes) {
  for (Value& operand : operands)
    operand = graph[operand].sizes.empty() ? operand : in_memory(graph, operand);
  return {&graph, graph.add({composite, std::move(operands), dtype, sizes})};
}

int64_t groups_for(const Contraction& problem, int64_t tile) {
  return sym::estimate(problem.batches * sym::ceil_div(problem.rows, tile) *
                       sym::ceil_div(problem.columns, tile));
}

/// The fewest equal pieces of the depth that give each processor a group, or else the most there
/// are.
int64_t pieces_for(const Contraction& problem, int64_t tile, const Target& target) {
  if (!problem.depth.is_constant() || (problem.window && problem.window->groups > 1)) return 1;
  const int64_t depth = problem.depth.value();
  const int64_t most = depth * sym::estimate(problem.taps) / target.tuning.gpu.depth_piece;
  const int64_t groups = groups_for(problem, tile);
  int64_t chosen = 1;
  for (int64_t pieces = 2; groups > 0 && pieces <= std::min(most, depth) &&
                           chosen * groups < target.limits.multiprocessors;
       ++pieces) {
    if (depth % pieces == 0) chosen = pieces;
  }
  return chosen;
}

/// A product's pieces are batches, and a convolution's are groups of its channels.
Value in_pieces(Expr left, Expr right, const ir::Node& node, const Contraction& problem,
                int64_t pieces, int64_t tile) {
  ir::Graph& graph = *left.graph;
  const Sym piece = problem.depth / pieces;
  const auto summed = [&](Expr parts) {
    return parts.reduce(ir::ScalarOp::Add, {1}).reshape(node.sizes).value;
  };
  if (problem.window) {
    Shape weights = right.sizes();
    weights[0] = pieces;
    weights.end()[-2] = piece;
    sym::Index source = sym::axes_of(weights);
    source.end()[-2] += std::exchange(source[0], 0) * piece;
    ir::Contraction op{problem.window};
    op.window->groups = pieces;
    Shape sizes = node.sizes;
    sizes[1] *= pieces;
    const Expr parts = claimed(graph, {op, {{ir::row_major(sizes.size()), tile}}},
                               {left.value, right.view(weights, source).value}, node.dtype, sizes);
    sizes[1] = problem.columns;
    sizes.insert(sizes.begin() + 1, pieces);
    return summed(parts.stored().reshape(sizes));
  }
  const Shape of_left{problem.batches, pieces, problem.rows, piece};
  const Shape of_right{problem.batches, pieces, 1, piece, problem.columns};
  const sym::Index l = sym::axes_of(of_left);
  const sym::Index r = sym::axes_of(of_right);
  return summed(
      claimed(graph, {ir::Contraction{}, {{ir::row_major(4), tile}}},
              {left.view(of_left, problem.left(l[0], l[2], 0, l[1] * piece + l[3])).value,
               right.view(of_right, problem.right(r[0], 0, 0, r[1] * piece + r[3], r[4])).value},
              node.dtype, {problem.batches, pieces, problem.rows, problem.columns})
          .stored());
}

/// What the heads are padded to for tensor cores, if those can take them.
std::optional<int64_t> tensor_width(const ir::Graph& graph, const ir::Node& node,
                                    const Target& target) {
  constexpr int64_t narrowest = 32;
  constexpr int64_t widest = 128;  // Its tiles fill the local memory.
  const Sym width = sym::max(graph[node.inputs[2]].sizes.back(), node.sizes.back());
  const DType dtype = graph[node.inputs[1]].dtype;
  if (!target.limits.has_tensor_cores || !is_half(dtype) || graph[node.inputs[2]].dtype != dtype ||
      graph[node.inputs[3]].dtype != dtype || !width.is_constant() || width.value() > widest ||
      !known(graph[node.inputs[2]].sizes.back() > 0) || sym::estimate(node.sizes.end()[-2]) <= side)
    return std::nullopt;
  return std::max(narrowest, static_cast<int64_t>(std::bit_ceil<uint64_t>(width.value())));
}

}  // namespace

std::optional<Value> claim_product(ir::Graph& graph, const ir::Node& node, const Target& target) {
  const Contraction problem = Contraction::of(graph, node);
  const int64_t few = target.tuning.gpu.few_lines;
  if (known(problem.columns < few) || (!problem.window && known(problem.rows < few)))
    return std::nullopt;
  const Microkernel& microkernel = microkernel_for(problem.types, target);
  const int64_t shorter = std::min(sym::estimate(problem.rows), sym::estimate(problem.columns));
  // A larger tile reads less for each product, so it is halved only if splitting is not enough.
  int64_t tile = microkernel.largest_tile;
  while (tile > microkernel.least_tile &&
         (tile >= 2 * shorter || groups_for(problem, tile) * pieces_for(problem, tile, target) <
                                     target.limits.multiprocessors))
    tile /= 2;

  const Expr left = Expr{&graph, node.inputs[1]}.to(microkernel.types.left);
  const Expr right{&graph, node.inputs[2]};
  if (const int64_t pieces = pieces_for(problem, tile, target); pieces > 1)
    return in_pieces({&graph, in_memory(graph, left.value)}, right, node, problem, pieces, tile);
  return claimed(graph, {node.as<ir::Composite>()->op, {{ir::row_major(node.sizes.size()), tile}}},
                 {left.value, right.value}, node.dtype, node.sizes)
      .value;
}

std::optional<Value> claim_attention(ir::Graph& graph, const ir::Node& node, const Target& target) {
  const auto& kind = std::get<ir::Attention>(node.as<ir::Composite>()->op);
  const Shape& keys = graph[node.inputs[2]].sizes;
  const Shape heads(node.sizes.begin(), node.sizes.end() - 2);
  // As in a step of decoding. The definition's sums are divided among the keys.
  const bool leaves_idle = sym::estimate(node.sizes.end()[-2]) < target.tuning.gpu.few_lines &&
                           sym::estimate(keys.end()[-2]) >= target.tuning.gpu.many_keys &&
                           sym::estimate(product(heads)) < target.limits.multiprocessors;
  const std::optional<int64_t> width = tensor_width(graph, node, target);
  const Sym bytes = attention_bytes(keys.back(), node.sizes.back(), node.dtype);
  if (kind.dropout || kind.ragged || leaves_idle ||
      (!width && !known(bytes <= target.limits.local_bytes)))
    return std::nullopt;
  return claimed(graph,
                 {kind, {{compiler::result_order(kind, node.sizes.size()), width.value_or(side)}}},
                 {node.inputs.begin() + 1, node.inputs.end()}, node.dtype, node.sizes)
      .value;
}

}  // namespace wick::gpu
