// New tensors made of other tensors' elements: joined, repeated or rearranged.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const Op<Tensor(const Tensors& tensors, int64_t dim)> cat, stack;

extern const Op<Tensor(const Tensor& self, const Shape& repeats)> repeat, tile;
extern const Op<Tensor(const Tensor& self, const Sym& repeats, std::optional<int64_t> dim,
                       const std::optional<Sym>& output_size)>
    repeat_interleave;

extern const Op<Tensor(const Tensor& self, const Ints& dims)> flip;
extern const Op<Tensor(const Tensor& self, const Shape& shifts, const Ints& dims)> roll;
extern const Op<Tensor(const Tensor& self, int64_t factor)> pixel_shuffle, pixel_unshuffle;
extern const Op<Tensor(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2)> diag_embed;

}  // namespace wick

#pragma GCC visibility pop
