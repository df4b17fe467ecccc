// Reading [N, C, spatial...] tensors between their elements.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

using ScaleFactors = std::optional<std::vector<double>>;

using NearestOp = Op<Tensor(const Tensor& input, const std::optional<Shape>& output_size,
                            const ScaleFactors& scale_factors)>;
using InterpolationOp = Op<Tensor(const Tensor& input, const std::optional<Shape>& output_size,
                                  bool align_corners, const ScaleFactors& scale_factors)>;

// Each takes either the new sizes or the scale factors.
extern const NearestOp upsample_nearest1d, upsample_nearest2d, upsample_nearest3d;
extern const InterpolationOp upsample_linear1d, upsample_bilinear2d, upsample_trilinear3d,
    upsample_bicubic2d;

/// Samples at the points of `grid`, [N, spatial..., coordinates], which run from -1 to 1 and name
/// the last dimension first. Interpolation is linear (0), nearest (1) or cubic (2). Outside the
/// input lie zeros (0), its border (1) or its reflection (2).
extern const Op<Tensor(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners)>
    grid_sampler;

}  // namespace wick

#pragma GCC visibility pop
