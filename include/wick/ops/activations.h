// Activation functions.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const UnaryOp relu, relu6, sigmoid, log_sigmoid, silu, mish, selu, hardsigmoid, hardswish;

extern const Op<Tensor(const Tensor& self, const std::string& approximate)> gelu;
extern const Op<Tensor(const Tensor& self, const Scalar& alpha, const Scalar& scale,
                       const Scalar& input_scale)>
    elu;
extern const Op<Tensor(const Tensor& self, const Scalar& negative_slope)> leaky_relu;
extern const Op<Tensor(const Tensor& self, const Scalar& min_val, const Scalar& max_val)> hardtanh;
extern const Op<Tensor(const Tensor& self, const Scalar& beta, const Scalar& threshold)> softplus;
extern const Op<Tensor(const Tensor& self, const Tensor& weight)> prelu;
extern const Op<Tensor(const Tensor& self, int64_t dim)> glu;

using SoftmaxOp = Op<Tensor(const Tensor& self, int64_t dim, std::optional<DType> dtype)>;

extern const SoftmaxOp softmax, log_softmax;
/// Gives zeros, not NaN, for a row that is all -inf.
extern const SoftmaxOp safe_softmax;

}  // namespace wick

#pragma GCC visibility pop
