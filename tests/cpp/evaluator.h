// The meaning of a graph, one element at a time: the oracle that compiled code is held to.
#pragma once

#include <vector>

#include "wick/ir/graph.h"

namespace wick::testing {

/// Elements in row-major order.
using Elements = std::vector<Element>;

/// The graph's outputs, given each input slot's elements and the symbols' values.
std::vector<Elements> evaluate(const ir::Graph& graph, const std::vector<Elements>& inputs,
                               const sym::Bindings& bindings);

}  // namespace wick::testing
