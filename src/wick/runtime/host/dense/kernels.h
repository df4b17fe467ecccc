// Factorisations of one dense matrix.
#pragma once

#include <cstdint>
#include <span>

namespace wick::dense {

/// Column-major. Pivots and `info` are int32.
struct Block {
  void* data;
  int64_t rows;
  int64_t columns;
};

/// The inputs, and then the results.
using Blocks = std::span<const Block>;

/// For float, double and complex double. The first may be null.
struct Kernel {
  void (*single)(Blocks);
  void (*real)(Blocks);
  void (*complex)(Blocks);
};

// The packed forms, the pivots that count from 1 and `info` are as in LAPACK.

extern const Kernel lu;           ///< A -> LU, pivots, info
extern const Kernel cholesky;     ///< The lower triangle of A -> L, info
extern const Kernel solve;        ///< A, B -> X, info
extern const Kernel solve_lower;  ///< L, B -> X
extern const Kernel solve_upper;  ///< U, B -> X
extern const Kernel qr;           ///< A -> R above the reflectors, their factors
extern const Kernel form_q;       ///< reflectors, factors -> the first columns of Q
extern const Kernel apply_q;      ///< reflectors, factors, C -> Q C
extern const Kernel apply_q_adjoint;
extern const Kernel exponential;  ///< A -> exp(A)

// A complex matrix is symmetric for the first two, and Hermitian for the others.

extern const Kernel ldl;  ///< The lower triangle of A -> L below the blocks of D, pivots, info
extern const Kernel solve_ldl;  ///< LD, pivots in its type, B -> X
extern const Kernel hermitian_ldl;
extern const Kernel solve_hermitian_ldl;

// These compute no vectors if the results for them are empty. A matrix that they cannot finish
// gives NaN.

extern const Kernel svd;              ///< A -> U, S, V, thin or full as the results' sizes say
extern const Kernel hermitian_eigen;  ///< The lower triangle of A -> real values, vectors
extern const Kernel eigen;            ///< A -> complex values, complex vectors

}  // namespace wick::dense
