// Reductions. An absent or empty list of dimensions means all of them.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

using ReducedDims = std::optional<Ints>;

using AccumulationOp = Op<Tensor(const Tensor& self, const ReducedDims& dim, bool keepdim,
                                 std::optional<DType> dtype)>;
using ReductionOp = Op<Tensor(const Tensor& self, const ReducedDims& dim, bool keepdim)>;

extern const AccumulationOp sum, nansum, mean, prod;
extern const ReductionOp amax, amin, logsumexp;
/// For these two, an empty list means no dimension.
extern const ReductionOp all, any;

/// The first position of the extreme. NaN is both the greatest and the least.
extern const Op<Tensor(const Tensor& self, std::optional<int64_t> dim, bool keepdim)> argmax,
    argmin;
/// The values and their positions.
extern const Op<TensorPair(const Tensor& self, int64_t dim, bool keepdim)> max, min;

extern const Op<Tensor(const Tensor& self, const ReducedDims& dim,
                       const std::optional<Scalar>& correction, bool keepdim)>
    var;
extern const Op<Tensor(const Tensor& self, const Scalar& ord, const ReducedDims& dim, bool keepdim,
                       std::optional<DType> dtype)>
    linalg_vector_norm;

}  // namespace wick

#pragma GCC visibility pop
