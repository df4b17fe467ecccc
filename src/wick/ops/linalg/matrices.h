// Batches of matrices, as the definitions of linear algebra see them.
#pragma once

#include "wick/ops/support.h"

namespace wick {

/// Refuses all but [batch..., rows, columns] of float32, float64 or a complex dtype.
void check_matrices(const Tensor& a, std::string_view name = "the matrix");
void check_square(const Tensor& a, std::string_view name = "the matrix");

inline Shape batch_of(const Tensor& a) { return without_last(a.sizes(), 2); }

/// For intermediate results, between one kernel and the next.
inline Tensor in_double(const Tensor& a) {
  return cast_to(a, promote_types(a.dtype(), DType::Float64));
}

Tensor column_major(const Tensor& a);
/// The identity matrix in the dtype of `a`, for each of its batch.
Tensor identity_like(const Tensor& a, const Sym& rows, const Sym& columns);
/// The Hermitian matrices whose lower triangles are those of `a`.
Tensor from_lower_triangle(const Tensor& a);

/// Runs a kernel of `runtime/host/dense/kernels.h` on each matrix of the inputs, whose batches
/// broadcast. A result's sizes leave the batch out. Results are column-major.
Tensors per_matrix(const std::string& routine, const Tensors& inputs,
                   const std::vector<prim::TensorType>& results);

}  // namespace wick
