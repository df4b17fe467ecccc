// Plays an exported graph on wick's operators.
#pragma once

#include "wick/formats/program.h"

namespace wick::model {

/// Throws one `UnsupportedError` that lists everything which the graph uses and wick lacks.
void check_supported(const formats::Graph& graph);

/// Calls each node's operator in turn, and returns the graph's outputs.
Argument::List replay(const formats::Graph& graph, const Argument::List& inputs);

}  // namespace wick::model
