// Normalisation layers.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const Op<Tensor(const Tensor& input, const Shape& normalized_shape,
                       const OptionalTensor& weight, const OptionalTensor& bias, double eps,
                       bool cudnn_enable)>
    layer_norm;

extern const Op<Tensor(const Tensor& input, const Shape& normalized_shape,
                       const OptionalTensor& weight, std::optional<double> eps)>
    rms_norm;

extern const Op<Tensor(const Tensor& input, int64_t num_groups, const OptionalTensor& weight,
                       const OptionalTensor& bias, double eps, bool cudnn_enabled)>
    group_norm;

/// With `use_input_stats` (`training`), these normalise by the input's own statistics and move the
/// running ones, where given, towards them.
extern const Op<Tensor(const Tensor& input, const OptionalTensor& weight,
                       const OptionalTensor& bias, const OptionalTensor& running_mean,
                       const OptionalTensor& running_var, bool use_input_stats, double momentum,
                       double eps, bool cudnn_enabled)>
    batch_norm, instance_norm;

}  // namespace wick

#pragma GCC visibility pop
