// wick has no float8 dtypes, so a graph holds such tensors as their bits, in uint8.
#pragma once

#include <string>
#include <unordered_map>

#include "wick/formats/pt2/program.h"

namespace wick::formats {

/// The dtypes of a graph's float8 tensors, by name.
using Float8Tensors = std::unordered_map<std::string, std::string>;

/// What a node takes in the place of a dtype that wick lacks.
Operand missing_dtype(std::string_view name);

/// Decodes the bits where a node converts them, and encodes what a node converts to float8. A node
/// that only moves elements takes the bits as they are, and any other is marked as unsupported.
void lower_float8(Graph& graph, const Float8Tensors& tensors);

}  // namespace wick::formats
