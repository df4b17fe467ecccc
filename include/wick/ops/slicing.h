// Views of parts of a tensor.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const Op<Tensor(const Tensor& self, int64_t dim, const std::optional<Sym>& start,
                       const std::optional<Sym>& end, const Sym& step)>
    slice;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Sym& start, const Sym& length)>
    narrow;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Sym& index)> select;
extern const Op<Tensor(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2)> diagonal;
extern const Op<Tensor(const Tensor& self, int64_t dimension, const Sym& size, const Sym& step)>
    unfold;

extern const Op<Tensors(const Tensor& self, const Sym& split_size, int64_t dim)> split;
extern const Op<Tensors(const Tensor& self, const Shape& split_sizes, int64_t dim)>
    split_with_sizes;
extern const Op<Tensors(const Tensor& self, int64_t chunks, int64_t dim)> chunk;
extern const Op<Tensors(const Tensor& self, int64_t dim)> unbind;

}  // namespace wick

#pragma GCC visibility pop
