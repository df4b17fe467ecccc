// Resizing of [N, C, spatial...] tensors. Each takes either the new sizes or the scale factors.
#pragma once

#include "wick/ops/types.h"

namespace wick {

using ScaleFactors = std::optional<std::vector<double>>;

using NearestOp = Op<Tensor(const Tensor& input, const std::optional<Shape>& output_size,
                            const ScaleFactors& scale_factors)>;
using InterpolationOp = Op<Tensor(const Tensor& input, const std::optional<Shape>& output_size,
                                  bool align_corners, const ScaleFactors& scale_factors)>;

extern const NearestOp upsample_nearest1d, upsample_nearest2d, upsample_nearest3d;
extern const InterpolationOp upsample_linear1d, upsample_bilinear2d, upsample_trilinear3d,
    upsample_bicubic2d;

}  // namespace wick
