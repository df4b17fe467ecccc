// Steps that are no single kernel, but stay on the device.
#pragma once

#include "wick/compiler/backend.h"

namespace wick::gpu {

/// Gives matrix products, with their biases, to the device's library.
ir::Graph with_library_products(const ir::Graph& graph, const compiler::Target& target);

/// Takes over the host's routine for `sort` and `topk`.
ir::Graph with_device_sorts(const ir::Graph& graph, const compiler::Backend& backend,
                            const compiler::Target& target);

}  // namespace wick::gpu
