// The memory layout that a model's compiled code expects of an input.
#pragma once

#include "wick/tensor/layout.h"

namespace wick::model {

/// As `is_dense`, for a real tensor, and cheap enough for every call.
bool lies_in_order(const Tensor& tensor, const DimOrder& order);

Tensor copy_in_order(const Tensor& tensor, const DimOrder& order);

}  // namespace wick::model
