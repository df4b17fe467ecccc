// What a graph uses and wick lacks.
#pragma once

#include "wick/formats/pt2/program.h"

namespace wick::model {

bool is_supported(const formats::Node& node);

/// One line for each thing, with the number of its uses.
std::vector<std::string> list_missing(const formats::Graph& graph);

/// Throws one `UnsupportedError` with all those lines.
void check_supported(const formats::Graph& graph);

}  // namespace wick::model
