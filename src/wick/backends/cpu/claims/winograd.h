// A 3 x 3 convolution in fewer multiplications (Lavin and Gray, "Fast algorithms for convolutional
// neural networks", 2016): blocks of the image and the weights are transformed, multiplied position
// by position as a batch of matrix products, and transformed back.
#pragma once

#include <optional>

#include "wick/backends/cpu/claims/claimer.h"

namespace wick::cpu {

/// The convolution's result, if the method applies and promises to be faster.
std::optional<ir::Value> winograd(const Claimer& claimer, const compiler::Contraction& problem,
                                  ir::Value x, ir::Value weight);

}  // namespace wick::cpu
