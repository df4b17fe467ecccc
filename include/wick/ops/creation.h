// New tensors from sizes and numbers. The `empty` ones hold zeros.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const FactoryOp<const Shape&, const Scalar&> full;
extern const FactoryOp<const Shape&> zeros, ones;
extern const FormatFactoryOp<const Shape&> empty;
/// From sizes and strides.
extern const FactoryOp<const Shape&, const Shape&> empty_strided;

extern const FormatFactoryOp<const Tensor&, const Scalar&> full_like;
extern const FormatFactoryOp<const Tensor&> zeros_like, ones_like, empty_like;

/// From a start, an end and a step.
extern const FactoryOp<const Scalar&, const Scalar&, const Scalar&> arange;
/// From a start and an end, which are numbers or have no dimensions, and a number of steps.
extern const FactoryOp<const Tensor&, const Tensor&, const Sym&> linspace;
/// From numbers of rows and columns.
extern const FactoryOp<const Sym&, const Sym&> eye;

extern const Op<Tensor(const Tensor& self, const Tensor& value)> fill;
extern const Op<Tensor(const Tensor& self, const Sym& diagonal)> tril, triu;
/// From numbers of rows and columns and a diagonal: the rows, and below them the columns, of the
/// elements that `tril` or `triu` keeps.
extern const FactoryOp<const Sym&, const Sym&, int64_t> tril_indices, triu_indices;

/// A tensor of one dimension with these elements, whose type gives the dtype.
template <class T>
Tensor tensor(std::initializer_list<T> elements) {
  return Tensor::copy_of(elements.begin(), dtype_of<T>(), {std::ssize(elements)});
}

}  // namespace wick

#pragma GCC visibility pop
