// Which composites a GPU's tiled kernels take, and in what form.
#pragma once

#include <optional>

#include "wick/compiler/backend.h"

namespace wick::gpu {

std::optional<ir::Value> claim_product(ir::Graph& graph, const ir::Node& node,
                                       const compiler::Target& target);
std::optional<ir::Value> claim_attention(ir::Graph& graph, const ir::Node& node,
                                         const compiler::Target& target);

}  // namespace wick::gpu
