// Plays an exported graph on wick's operators.
#pragma once

#include "wick/formats/pt2/program.h"

namespace wick::model {

/// Throws one `UnsupportedError` that lists everything which the graph uses and wick lacks.
void check_supported(const formats::Graph& graph);

/// Calls each node's operator in turn on one value for each of the graph's inputs, stores what the
/// program mutates, and returns the leaves of its result.
Argument::List replay(const formats::Program& program, const Argument::List& inputs);

}  // namespace wick::model
