// Chooses the back end for a device.
#pragma once

#include "wick/compiler/compile.h"

namespace wick {

/// For `options.device`. Throws if that is missing, or if this build has no back end for it.
runtime::Plan compile_for_device(ir::Graph graph, const compiler::Options& options);

}  // namespace wick
