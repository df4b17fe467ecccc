// The host steps that compute discrete Fourier transforms, of any length, in O(n log n).
#pragma once

#include "wick/tensor/tensor.h"

namespace wick {

/// The forward transform along the last dimension, unscaled. Of real rows, which are float32 or
/// float64, it gives only the first half and the middle: the rest mirrors those.
Tensor fourier_transform(const Tensor& x);

}  // namespace wick
