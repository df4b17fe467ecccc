// A copy that needs no kernel, for where there may be no compiler.
#pragma once

#include "wick/tensor/tensor.h"

namespace wick {

/// Between real CPU tensors of one shape, with any strides and signs. The dtypes may differ unless
/// one is complex.
void copy_plainly(const Tensor& to, const Tensor& from);

}  // namespace wick
