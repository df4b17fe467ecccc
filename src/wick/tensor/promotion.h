// ATen's type promotion among tensors and numbers.
#pragma once

#include <span>

#include "wick/tensor/tensor.h"

namespace wick {

/// As `torch.result_type`: 0-d tensors, and then numbers, count only if of a higher category.
DType result_type(std::span<const Tensor> operands);

}  // namespace wick
