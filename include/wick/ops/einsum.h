// Sums of products in Einstein's notation.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// Contracts from left to right; `path`, which only suggests another order, is ignored.
extern const Op<Tensor(const std::string& equation, const Tensors& tensors,
                       const std::optional<Ints>& path)>
    einsum;

}  // namespace wick

#pragma GCC visibility pop
