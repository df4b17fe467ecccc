// Linear algebra on batches of matrices. Factorisations compute in double precision.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

extern const UnaryOp linalg_inv, linalg_det, linalg_matrix_exp;
/// The inverse, and where a matrix is singular a number that is not 0.
extern const Op<TensorPair(const Tensor& a, bool check_errors)> linalg_inv_ex;
/// The sign, and the logarithm of the magnitude.
extern const Op<TensorPair(const Tensor& a)> linalg_slogdet;

/// X in `A X = B`, or without `left` in `X A = B`.
extern const Op<Tensor(const Tensor& a, const Tensor& b, bool left)> linalg_solve;
extern const Op<Tensor(const Tensor& a, const Tensor& b, bool upper, bool left, bool unitriangular)>
    linalg_solve_triangular;

extern const Op<Tensor(const Tensor& a, bool upper)> linalg_cholesky;
/// P, L and U.
extern const Op<TensorTriple(const Tensor& a, bool pivot)> linalg_lu;
/// `mode` is "reduced", "complete" or "r".
extern const Op<TensorPair(const Tensor& a, const std::string& mode)> linalg_qr;

/// U, the singular values from the greatest, and the adjoint of V.
extern const Op<TensorTriple(const Tensor& a, bool full_matrices,
                             const std::optional<std::string>& driver)>
    linalg_svd;
extern const Op<Tensor(const Tensor& a, const std::optional<std::string>& driver)> linalg_svdvals;
/// The eigenvalues, and the eigenvectors as columns. `uplo` is "L" or "U", the triangle to read.
extern const Op<TensorPair(const Tensor& a, const std::string& uplo)> linalg_eigh;
extern const Op<TensorPair(const Tensor& a)> linalg_eig;

}  // namespace wick

#pragma GCC visibility pop
