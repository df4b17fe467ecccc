// Convolutions over one to three spatial dimensions.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

using ConvolutionOp =
    Op<Tensor(const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
              const Ints& stride, const Shape& padding, const Ints& dilation, int64_t groups)>;
using TransposedConvolutionOp = Op<Tensor(
    const Tensor& input, const Tensor& weight, const OptionalTensor& bias, const Ints& stride,
    const Shape& padding, const Shape& output_padding, int64_t groups, const Ints& dilation)>;

extern const ConvolutionOp conv1d, conv2d, conv3d;
extern const TransposedConvolutionOp conv_transpose1d, conv_transpose2d, conv_transpose3d;

/// Any of these, on an input that has its batch dimension.
extern const Op<Tensor(const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
                       const Ints& stride, const Shape& padding, const Ints& dilation,
                       bool transposed, const Shape& output_padding, int64_t groups)>
    convolution;

}  // namespace wick

#pragma GCC visibility pop
