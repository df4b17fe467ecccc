// Layers that are random only in training. Outside it, dropout returns `input` itself.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

using DropoutOp = Op<Tensor(const Tensor& input, double p, bool train)>;

/// The `feature` forms drop whole channels. The `alpha` forms keep the mean and the variance.
extern const DropoutOp dropout, feature_dropout, alpha_dropout, feature_alpha_dropout;

}  // namespace wick

#pragma GCC visibility pop
