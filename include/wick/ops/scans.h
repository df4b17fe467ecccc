// Running totals along a dimension, and differences, which undo them.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const Op<Tensor(const Tensor& self, int64_t dim, std::optional<DType> dtype)> cumsum,
    cumprod;

/// The extremes so far, and the last position of each.
extern const Op<TensorPair(const Tensor& self, int64_t dim)> cummax, cummin;
extern const Op<Tensor(const Tensor& self, int64_t dim)> logcumsumexp;

extern const Op<Tensor(const Tensor& self, int64_t n, int64_t dim, const OptionalTensor& prepend,
                       const OptionalTensor& append)>
    diff;

}  // namespace wick

#pragma GCC visibility pop
