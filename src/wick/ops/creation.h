// New tensors from sizes and numbers. The `empty` ones hold zeros.
#pragma once

#include "wick/ops/types.h"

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
/// From a start, an end and a number of steps.
extern const FactoryOp<const Scalar&, const Scalar&, const Sym&> linspace;
/// The same, inside a definition, between ends that may be tensors of no dimensions.
Tensor linspace_between(const Tensor& start, const Tensor& end, const Sym& steps, DType dtype);
/// From numbers of rows and columns.
extern const FactoryOp<const Sym&, const Sym&> eye;

extern const Op<Tensor(const Tensor& self, const Tensor& value)> fill;
extern const Op<Tensor(const Tensor& self, const Sym& diagonal)> tril, triu;

}  // namespace wick
