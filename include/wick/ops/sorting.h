// Sorting and order statistics. Equal elements keep their order, and NaN is the greatest.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// The values and their positions.
extern const Op<TensorPair(const Tensor& self, int64_t dim, bool descending)> sort;
extern const Op<TensorPair(const Tensor& self, const Sym& k, int64_t dim, bool largest,
                           bool sorted)>
    topk;
/// `k` counts from 1.
extern const Op<TensorPair(const Tensor& self, const Sym& k, int64_t dim, bool keepdim)> kthvalue;
/// Of two middle elements, the lower.
extern const Op<TensorPair(const Tensor& self, int64_t dim, bool keepdim)> median, nanmedian;
/// The least of the most frequent values, and its last position.
extern const Op<TensorPair(const Tensor& self, int64_t dim, bool keepdim)> mode;

extern const Op<Tensor(const Tensor& self, int64_t dim, bool descending)> argsort;

}  // namespace wick

#pragma GCC visibility pop
