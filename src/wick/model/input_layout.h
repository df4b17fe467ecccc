// The dtype and the memory layout that a model's compiled code expects of an input.
#pragma once

#include "wick/tensor/layout.h"

namespace wick::model {

/// Whether a tensor of one dtype is converted for an input of another. NumPy's defaults are often
/// not PyTorch's, so floats of all widths serve for each other, and narrower integers for int64.
bool is_converted(DType given, DType input);

/// As `is_dense`, for a real tensor, and cheap enough for every call.
bool lies_in_order(const Tensor& tensor, const DimOrder& order);

/// Room for a copy of the tensor.
Tensor empty_in_order(const Tensor& tensor, const DimOrder& order);

/// A number as a tensor with no dimensions.
Tensor number_tensor(const Scalar& number);

}  // namespace wick::model
