// What all claims share: the node on offer, and the ways to lay out its operands.
#pragma once

#include <functional>

#include "wick/backends/cpu/llvm/target.h"
#include "wick/ir/graph.h"

namespace wick::cpu {

ir::DimOrder with_innermost(size_t rank, int64_t dim);

struct Claimer {
  ir::Graph& graph;
  const ir::Node& node;
  /// The kernel's form should not depend on the exact sizes.
  bool generic;
  const Target& target;

  const Shape& sizes(ir::Value value) const { return graph[value].sizes; }
  ir::Value widen(ir::Value value) const {
    return graph.map(ir::ScalarOp::Cast, {value}, node.dtype);
  }
  /// Adds a claimed composite of the node's dtype.
  ir::Value add(decltype(ir::Composite::op) op, std::vector<ir::Value> operands, Shape result,
                ir::Composite::Claim claim) const;

  /// Whether whatever is done to the value alone is done once, at load.
  bool is_weight(ir::Value value) const;

  /// How many vectors wide a register tile usually is.
  int64_t most_vectors() const { return target.vectors(node.dtype) / 8; }
  /// The usual tile, unless another wastes markedly less on the last panel.
  int64_t tile_width(const Sym& columns) const;

  /// [batch..., inner..., column] to [batch..., panel, inner..., tile], with `inner` such
  /// dimensions: one panel for each `tile` columns, in the order that the register tile reads it.
  /// Packing is an ordinary part of the graph, so for a weight it is folded away at load.
  ir::Value pack(ir::Value matrix, int64_t inner, int64_t tile) const;

  /// Applies `prepare` with the broadcast dimensions, but for the last `kept`, shrunk to size 1.
  ir::Value without_repeats(ir::Value value, size_t kept,
                            const std::function<ir::Value(ir::Value)>& prepare) const;
};

}  // namespace wick::cpu
