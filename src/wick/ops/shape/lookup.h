// Index tensors, checked and shaped for the gather and scatter primitives.
#pragma once

#include "wick/ops/support.h"

namespace wick {

/// An int32 or int64 index tensor as int64.
Tensor as_positions(const Tensor& indices);

/// Negative positions count from the end.
Tensor wrap_positions(const Tensor& positions, const Sym& size);

/// From a vector that picks whole slices along `dim`, as `index_select` takes.
prim::Lookup lookup_slices(const Tensor& x, int64_t dim, const Tensor& indices);

/// From a tensor of x's rank that gives each element its own position, as `gather` takes.
prim::Lookup lookup_elements(const Tensor& x, int64_t dim, const Tensor& indices);

}  // namespace wick
