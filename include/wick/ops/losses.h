// Losses. `reduction` is 0 for none, 1 for the mean and 2 for the sum.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const Op<Tensor(const Tensor& self, const Tensor& target, int64_t reduction)> mse_loss,
    l1_loss;

/// Classes lie along the second dimension, or along the only one.
extern const Op<Tensor(const Tensor& self, const Tensor& target, const OptionalTensor& weight,
                       int64_t reduction, const Sym& ignore_index)>
    nll_loss;
/// `target` holds classes, or a probability for each.
extern const Op<Tensor(const Tensor& self, const Tensor& target, const OptionalTensor& weight,
                       int64_t reduction, const Sym& ignore_index, double label_smoothing)>
    cross_entropy_loss;

extern const Op<Tensor(const Tensor& self, const Tensor& target, const OptionalTensor& weight,
                       const OptionalTensor& pos_weight, int64_t reduction)>
    binary_cross_entropy_with_logits;

}  // namespace wick

#pragma GCC visibility pop
