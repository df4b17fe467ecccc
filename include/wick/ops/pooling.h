// Maxima and means over windows of one to three spatial dimensions.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// An empty stride is the kernel's size.
using MaxPoolOp = Op<Tensor(const Tensor& self, const Ints& kernel_size, const Ints& stride,
                            const Shape& padding, const Ints& dilation, bool ceil_mode)>;
using AvgPoolOp =
    Op<Tensor(const Tensor& self, const Ints& kernel_size, const Ints& stride, const Shape& padding,
              bool ceil_mode, bool count_include_pad, std::optional<int64_t> divisor_override)>;
using AdaptivePoolOp = Op<Tensor(const Tensor& self, const Shape& output_size)>;

extern const MaxPoolOp max_pool1d, max_pool2d, max_pool3d;
extern const Op<Tensor(const Tensor& self, const Ints& kernel_size, const Ints& stride,
                       const Shape& padding, bool ceil_mode, bool count_include_pad)>
    avg_pool1d;
extern const AvgPoolOp avg_pool2d, avg_pool3d;
extern const AdaptivePoolOp adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d;

}  // namespace wick

#pragma GCC visibility pop
