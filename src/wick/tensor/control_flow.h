// The primitives that branch and loop. Their functions are traced, not unrolled. They may read and
// write any tensor of the enclosing trace, but what they write there is copied in and out whole.
#pragma once

#include <functional>
#include <vector>

#include "wick/tensor/tensor.h"

namespace wick::prim {

using Branch = std::function<std::vector<Tensor>()>;

/// Both branches give the same dtypes and ranks; their sizes may differ. Only one is traced if the
/// condition is known.
std::vector<Tensor> branch(const SymBool& condition, const Branch& if_true, const Branch& if_false);

/// Runs `body(i, carried)` for i from 0 to `count`. It returns the next carried tensors, with the
/// same dtypes and sizes, and then any others. The result is the last carried tensors, and then
/// those others stacked along a new first dimension.
std::vector<Tensor> loop(
    const Sym& count, const std::vector<Tensor>& initial,
    const std::function<std::vector<Tensor>(const Sym&, const std::vector<Tensor>&)>& body);

/// Replaces the carried tensors by `body(carried)` while `more(carried)`, one bool, is true.
std::vector<Tensor> loop_while(
    const std::vector<Tensor>& initial,
    const std::function<Tensor(const std::vector<Tensor>&)>& more,
    const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& body);

}  // namespace wick::prim
