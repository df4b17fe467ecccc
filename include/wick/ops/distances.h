// Distances between vectors that lie along the last dimension, in the p-norm.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// Between corresponding vectors.
extern const Op<Tensor(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim)>
    pairwise_distance;
/// Between each row of one matrix and each of another.
extern const Op<Tensor(const Tensor& x1, const Tensor& x2, double p,
                       std::optional<int64_t> compute_mode)>
    cdist;
/// Between each row and each later one.
extern const Op<Tensor(const Tensor& self, double p)> pdist;

}  // namespace wick

#pragma GCC visibility pop
