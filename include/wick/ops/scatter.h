// Copies of a tensor with some elements replaced or combined with others.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

using ScatterOp =
    Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src)>;

/// `index` gives a position for each element of `src`.
extern const ScatterOp scatter, scatter_add;
/// `reduce` is "sum", "prod", "mean", "amax" or "amin".
extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                       const std::string& reduce, bool include_self)>
    scatter_reduce;

/// `index` gives a position for each slice.
extern const ScatterOp index_copy, index_fill;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                       const Scalar& alpha)>
    index_add;

extern const decltype(scatter_reduce) index_reduce;

extern const Op<Tensor(const Tensor& self, const Tensor& mask, const Tensor& source)>
    masked_scatter;

}  // namespace wick

#pragma GCC visibility pop
