// Runs all the steps of a `torch.vmap` as one, over a leading dimension.
#pragma once

#include <functional>
#include <vector>

#include "wick/tensor/tensor.h"

namespace wick::model {

/// The results of `body(i)` for i from 0 to `count`, stacked. It stays a loop if the body writes to
/// a tensor from outside, takes a host step, convolves with weights that vary, or is on a tape.
std::vector<Tensor> map_in_batch(const Sym& count,
                                 const std::function<std::vector<Tensor>(const Sym&)>& body);

}  // namespace wick::model
