// Comparisons, tests of each element, and logic. All give bool.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const BinaryOp eq, ne, lt, le, gt, ge;
extern const UnaryOp isnan, isinf, isposinf, isneginf, isfinite, signbit;

extern const UnaryOp logical_not;
extern const BinaryOp logical_and, logical_or, logical_xor;

extern const Op<Tensor(const Tensor& self, const Tensor& other, double rtol, double atol,
                       bool equal_nan)>
    isclose;

}  // namespace wick

#pragma GCC visibility pop
