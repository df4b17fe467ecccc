// Special functions. Those that have no short formula are host steps, and do not fuse.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const UnaryOp digamma, erfinv, i0, special_i0e, special_erfcx;
/// The normal distribution function, its logarithm and its inverse.
extern const UnaryOp special_ndtr, special_log_ndtr, special_ndtri;
extern const BinaryOp igamma, igammac, special_zeta;

/// Of integers.
extern const BinaryOp gcd, lcm;

}  // namespace wick

#pragma GCC visibility pop
