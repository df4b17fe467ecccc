// Which composites the CPU has kernels for, and how their operands must lie in memory.
#pragma once

#include <optional>

#include "wick/backends/cpu/target.h"
#include "wick/ir/graph.h"

namespace wick::cpu {

/// The right-hand side of a product becomes [batch..., panel, tap..., depth, tile]: one panel for
/// each `tile` columns, in the order that the register tile reads it. Packing is an ordinary part
/// of the graph, so for a weight it is folded away at load.
std::optional<ir::Value> claim(ir::Graph& graph, const ir::Node& composite, bool generic,
                               const Target& target);

}  // namespace wick::cpu
