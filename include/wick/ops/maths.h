// Mathematical functions of each element.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

// These turn bool and integers into float32.
extern const UnaryOp exp, exp2, expm1, log, log2, log10, log1p, sqrt, rsqrt, reciprocal;
extern const UnaryOp sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh;
extern const UnaryOp erf, erfc, lgamma, sinc, deg2rad, rad2deg;
extern const BinaryOp atan2, hypot, copysign, logaddexp, xlogy;

// These keep the dtype.
extern const UnaryOp abs, sign, sgn, floor, ceil, trunc, round, frac, square;
extern const BinaryOp pow;

}  // namespace wick

#pragma GCC visibility pop
