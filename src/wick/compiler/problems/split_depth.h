// A product with few results and a long depth leaves most threads nothing to do.
#pragma once

#include "wick/compiler/tuning.h"
#include "wick/ir/graph.h"

namespace wick::compiler {

/// For such a contraction: a batch of products over pieces of the depth, and their sum.
std::optional<ir::Value> split_depth(ir::Graph& graph, const ir::Node& contraction,
                                     const Tuning::Splitting& tuning);

}  // namespace wick::compiler
