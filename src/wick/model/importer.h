// Plays an exported graph on wick's operators.
#pragma once

#include <functional>

#include "wick/base/error.h"
#include "wick/formats/pt2/program.h"

namespace wick::model {

/// Calls each node's operator in turn on one value for each of the graph's inputs, stores what the
/// program mutates, and returns the leaves of its result.
Argument::List replay(const formats::Program& program, const Argument::List& inputs);

/// Gives what stands for each result of a node that has failed.
using Recovery =
    std::function<Argument::List(const formats::Graph&, const formats::Node&, const Error&)>;

/// Calls the operators as `replay` does, but goes on after one fails.
void survey(const formats::Graph& graph, const Argument::List& inputs, const Recovery& recovery);

}  // namespace wick::model
