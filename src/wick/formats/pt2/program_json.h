// The JSON that describes an exported program.
#pragma once

#include "wick/formats/containers/json.h"
#include "wick/formats/pt2/program.h"

namespace wick::formats {

/// Everything but the weights' tensors and the sample inputs, which lie in other entries.
Program parse_program(const Json& document);

/// The dtype of a tensor's description. Refuses what is not a dense tensor of a dtype that wick
/// has.
DType tensor_dtype(const Json& description);

}  // namespace wick::formats
