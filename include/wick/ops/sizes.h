// Sizes and values as numbers, and assertions about them.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// The value of a tensor of one element. In a trace it is a symbol that each call defines.
extern const Op<Scalar(const Tensor& self)> item;

}  // namespace wick

#pragma GCC visibility pop
