// The memory layout that a model's compiled code expects of an input.
#pragma once

#include "wick/formats/program.h"
#include "wick/tensor/layout.h"

namespace wick::model {

/// The code is compiled for a dense tensor in the example's order. A gap or a repeat in the example
/// was an accident of that one call, so it is not kept.
DimOrder exported_order(const formats::UserInput& input);

/// As `is_dense`, for a real tensor, and cheap enough for every call.
bool lies_in_order(const Tensor& tensor, const DimOrder& order);

Tensor copy_in_order(const Tensor& tensor, const DimOrder& order);

}  // namespace wick::model
