// Chooses the back end for a target.
#pragma once

#include "wick/compiler/compile.h"

namespace wick {

/// Throws if this build has no back end for it.
runtime::Plan compile_for(ir::Graph graph, const compiler::Target& target,
                          const compiler::Options& options);

}  // namespace wick
