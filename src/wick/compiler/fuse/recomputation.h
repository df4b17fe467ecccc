// Finds where fusing went too far.
#pragma once

#include <vector>

#include "wick/compiler/fuse/fusion.h"
#include "wick/compiler/tuning.h"

namespace wick::compiler {

/// The nodes that would be better stored than computed in this fusion. Each term is taken to be
/// computed in the outermost loop that has all its variables.
std::vector<ir::Value> costly_nodes(const Fusion& fusion, const ir::Graph& graph,
                                    const Tuning::Fusing& tuning);

}  // namespace wick::compiler
