// Complex tensors as real pairs. No graph holds a complex value: the primitives work on the parts.
#pragma once

#include <functional>
#include <vector>

#include "wick/ir/scalar_op.h"
#include "wick/tensor/tensor.h"

namespace wick {

/// The complex type whose parts hold this floating or complex type.
constexpr DType complex_type(DType t) {
  return real_type(t) == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

/// A real view with one more dimension, of size 2, and its inverse. Neither checks anything. The
/// pairs of a mirrored tensor are no view, and can be had only in a trace.
Tensor as_pairs(const Tensor& z);
Tensor as_complex(const Tensor& pairs);

/// Views of a complex tensor.
Tensor real_part(const Tensor& z);
Tensor imag_part(const Tensor& z);

namespace prim {

/// From float32 or float64 parts, which broadcast.
Tensor complex(const Tensor& real, const Tensor& imag);

/// `map` on complex operands, for the operations of a field, equality and selection.
Tensor complex_map(ir::ScalarOp op, const std::vector<Tensor>& operands);

/// Extends a real function to complex operands, if it is linear in each of the two.
Tensor bilinear(const Tensor& a, const Tensor& b,
                const std::function<Tensor(const Tensor&, const Tensor&)>& product);

/// Extends a reduction or a scan of real numbers, with `Add` or `Mul`, to complex ones.
Tensor combine_complex(ir::ScalarOp combiner, const Tensor& z,
                       const std::function<Tensor(ir::ScalarOp, const Tensor&)>& combine);

}  // namespace prim
}  // namespace wick
