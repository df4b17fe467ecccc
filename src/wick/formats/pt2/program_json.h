// The JSON that describes an exported program.
#pragma once

#include "wick/formats/containers/json.h"
#include "wick/formats/pt2/on_fault.h"
#include "wick/formats/pt2/program.h"

namespace wick::formats {

/// Everything but the weights' tensors and the sample inputs, which lie in other entries.
Program parse_program(const Json& document, const OnFault& on_fault = {});

/// The dtype in which wick holds a weight of this description. Refuses what is not a dense tensor
/// of a dtype that wick has or decodes.
DType weight_dtype(const Json& description);

}  // namespace wick::formats
