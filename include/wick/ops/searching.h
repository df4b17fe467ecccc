// Finding elements. Where the count of a result depends on the data, a trace keeps it as a symbol.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// A row of coordinates for each element that is not zero, or a vector for each dimension.
extern const UnaryOp nonzero;
extern const Op<Tensors(const Tensor& self)> nonzero_numpy;
/// Exactly `size` rows: cut short, or filled up.
extern const Op<Tensor(const Tensor& self, const Sym& size, const Scalar& fill_value)>
    nonzero_static;
extern const Op<Tensor(const Tensor& self, const Tensor& mask)> masked_select;

/// The distinct values in order, where each element is among them, and how often each occurs.
extern const Op<TensorTriple(const Tensor& self, bool sorted, bool return_inverse,
                             bool return_counts)>
    unique;

extern const Op<Tensor(const Tensor& sorted_sequence, const Tensor& self, bool out_int32,
                       bool right, const std::optional<std::string>& side,
                       const OptionalTensor& sorter)>
    searchsorted;
extern const Op<Tensor(const Tensor& self, const Tensor& boundaries, bool out_int32, bool right)>
    bucketize;

}  // namespace wick

#pragma GCC visibility pop
