// Views that arrange all of a tensor's elements anew.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const UnaryOp alias;
/// No gradient passes through it. While one is being taken, it is a copy and not a view.
extern const UnaryOp detach;

/// One size may be -1, to be inferred. Where no view is possible, `reshape` copies and `view`
/// fails.
extern const Op<Tensor(const Tensor& self, const Shape& size)> view, reshape;
extern const Op<Tensor(const Tensor& self, int64_t start_dim, int64_t end_dim)> flatten;
extern const Op<Tensor(const Tensor& self, int64_t dim, const Shape& sizes)> unflatten;
extern const Op<Tensor(const Tensor& self, const Ints& dim)> squeeze;
extern const Op<Tensor(const Tensor& self, int64_t dim)> unsqueeze;

extern const Op<Tensor(const Tensor& self, const Shape& size, bool implicit)> expand;
extern const Op<Tensors(const Tensors& tensors)> broadcast_tensors, meshgrid;

extern const Op<Tensor(const Tensor& self, const Ints& dims)> permute;
extern const Op<Tensor(const Tensor& self, int64_t dim0, int64_t dim1)> transpose;
extern const Op<Tensor(const Tensor& self, const Ints& source, const Ints& destination)> movedim;

extern const Op<Tensor(const Tensor& self, const Shape& size, const Shape& stride,
                       const std::optional<Sym>& storage_offset)>
    as_strided;

}  // namespace wick

#pragma GCC visibility pop
