// Products of matrices and vectors.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const BinaryOp matmul, mm, bmm, mv, dot, outer;

/// Sums the products over pairs of dimensions.
extern const Op<Tensor(const Tensor& self, const Tensor& other, const Ints& dims_self,
                       const Ints& dims_other)>
    tensordot;

extern const Op<Tensor(const Tensor& input, const Tensor& weight, const OptionalTensor& bias)>
    linear;

/// `beta * self + alpha * (a @ b)`. With a `beta` of 0, `self` is not read.
extern const Op<Tensor(const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                       const Scalar& alpha)>
    addmm, baddbmm, addmv;

}  // namespace wick

#pragma GCC visibility pop
