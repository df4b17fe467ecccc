// Decides which nodes are stored in memory. Every other node is computed inside the kernel of each
// stored node that uses it.
#pragma once

#include <vector>

#include "wick/compiler/tuning.h"
#include "wick/ir/graph.h"

namespace wick::compiler {

struct Partition {
  std::vector<bool> stored;
  /// For a stored node that ends a composite's pointwise epilogue, that composite; else -1.
  std::vector<ir::Value> composite;
};

/// `forced` marks nodes that turned out too costly to recompute. With `fold_constants`, the last
/// node of each computation on constants alone is stored too, so that it can be run ahead.
Partition partition(const ir::Graph& graph, const std::vector<bool>& live, std::vector<bool> forced,
                    bool fold_constants, const Tuning& tuning);

}  // namespace wick::compiler
