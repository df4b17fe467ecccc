// Weights of a tensor subclass that wraps other tensors, as torchao's quantised ones do.
#pragma once

#include "wick/formats/pt2/program.h"
#include "wick/formats/pt2/saved_tensors.h"

namespace wick::formats {

/// Replaces each such weight by those inside it that the graph takes, which are not read yet. What
/// an operator does with the whole is up to Python code, so such a use is marked as unsupported.
void unwrap_subclasses(Program& program, SavedTensors& saved);

}  // namespace wick::formats
