// The functions that are worth writing out as arithmetic, so that they vectorise on any target.
#pragma once

#include <optional>

#include "wick/ir/kernel_builder.h"

namespace wick::kir {

/// The operation in simpler ones, if it is one that the C library lacks, or a hot float32 function.
std::optional<Value> expand(ScalarOp op, const std::vector<Value>& operands);

/// exp(x) for a float32 that is not positive, in half the instructions. It is within 3 ULPs of the
/// largest weight, 1, and gives 0 in place of the subnormals.
Value softmax_weight(Value x);

}  // namespace wick::kir
