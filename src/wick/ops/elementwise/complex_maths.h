// The elementary functions of a complex number, on their principal branches.
#pragma once

#include "wick/ops/support.h"

namespace wick {

Tensor complex_function(ScalarOp function, const Tensor& z);
Tensor complex_power(const Tensor& base, const Tensor& exponent);

}  // namespace wick
