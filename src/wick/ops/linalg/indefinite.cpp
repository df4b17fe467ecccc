// Symmetric systems that need not be definite. As in PyTorch, they have no gradient.
#include "wick/ops/linalg/matrices.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

const Op ldl_factor_ex{
    "linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False) -> "
    "(Tensor LD, Tensor pivots, Tensor info)",
    KeepOrder, [](const Tensor& a, bool hermitian, bool checked) {
      check_square(a);
      const Tensors parts = per_matrix(
          hermitian ? "hermitian_ldl" : "ldl", {a},
          {{a.dtype(), last(a.sizes(), 2)}, {DType::Int32, {a.size(-1)}}, {DType::Int32, {}}});
      if (checked) require_all(parts[2] == 0, "the matrix is singular");
      return TensorTriple{column_major(parts[0]), parts[1], parts[2]};
    }};

const Op ldl_factor{
    "linalg_ldl_factor(Tensor self, *, bool hermitian=False) -> (Tensor LD, Tensor pivots)",
    KeepOrder, [](const Tensor& a, bool hermitian) {
      const auto [factors, pivots, info] = ldl_factor_ex(a, hermitian, true);
      return TensorPair{factors, pivots};
    }};

const Op ldl_solve{
    "linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor",
    KeepOrder, [](const Tensor& factors, const Tensor& pivots, const Tensor& b, bool hermitian) {
      check_square(factors, "LD");
      check_matrices(b, "B");
      check(is_integer(pivots.dtype()), "expected integer pivots, but got {}", describe(pivots));
      require_sizes(pivots, without_last(factors.sizes(), 1), "pivots");
      require(b.size(-2) == factors.size(-1), "cannot solve sizes {} for sizes {}", factors.sizes(),
              b.sizes());
      return column_major(per_matrix(hermitian ? "solve_hermitian_ldl" : "solve_ldl",
                                     {factors, cast_to(unsqueeze(pivots, -1), factors.dtype()), b},
                                     {{b.dtype(), last(b.sizes(), 2)}})[0]);
    }};

}  // namespace
}  // namespace wick
