// What all claims share: the node on offer, and the ways to lay out its operands.
#pragma once

#include <functional>

#include "wick/backends/cpu/microkernels.h"
#include "wick/ir/expr.h"

namespace wick::cpu {

ir::DimOrder with_innermost(size_t rank, int64_t dim);

struct Claimer {
  ir::Graph& graph;
  const ir::Node& node;
  /// The kernel's form should not depend on the exact sizes.
  bool generic;
  const Target& target;

  const Shape& sizes(ir::Value value) const { return graph[value].sizes; }
  /// The node's first or second.
  ir::Expr operand(size_t i) const { return {&graph, node.inputs[i + 1]}; }
  ir::Value convert(ir::Value value, DType dtype) const {
    return graph.map(ir::ScalarOp::Cast, {value}, dtype);
  }

  /// Adds a claimed composite of the node's dtype.
  ir::Value add(decltype(ir::Composite::op) op, std::vector<ir::Value> operands, Shape result,
                ir::Composite::Claim claim) const;

  /// Whether whatever is done to the value alone is done once, at load.
  bool is_weight(ir::Value value) const { return !generic && graph.is_constant(value); }

  /// A panel's: that of the usual tile, unless another wastes markedly less on the last panel.
  int64_t tile_width(const Sym& columns, const Microkernel& microkernel) const;

  /// Applies `prepare` with the broadcast dimensions, but for the last `kept`, shrunk to size 1.
  ir::Value without_repeats(ir::Value value, size_t kept,
                            const std::function<ir::Value(ir::Value)>& prepare) const;
};

}  // namespace wick::cpu
