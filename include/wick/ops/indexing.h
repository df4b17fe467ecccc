// Reading and writing elements at positions that other tensors give.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// One entry for each leading dimension; an absent one keeps its dimension whole.
using Indices = std::vector<OptionalTensor>;

extern const Op<Tensor(const Tensor& self, const Indices& indices)> index;
extern const Op<Tensor(const Tensor& self, const Indices& indices, const Tensor& values,
                       bool accumulate)>
    index_put;

extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index)> index_select;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Tensor& index, bool sparse_grad)>
    gather;
extern const Op<Tensor(const Tensor& weight, const Tensor& indices, const Sym& padding_idx,
                       bool scale_grad_by_freq, bool sparse)>
    embedding;

}  // namespace wick

#pragma GCC visibility pop
