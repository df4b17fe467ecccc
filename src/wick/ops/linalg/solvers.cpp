// Triangular factorisations, and the solutions, inverses and determinants that they give.
#include "wick/ops/complex.h"
#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/linalg.h"
#include "wick/ops/linalg/matrices.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/slicing.h"
#include "wick/ops/sorting.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

constexpr Traits solver = KeepOrder | CastOut;

Tensor with_unit_diagonal(const Tensor& a) {
  return where(eye(a.size(-2), a.size(-1), DType::Bool), 1, a);
}

void check_system(const Tensor& a, const Tensor& b) {
  check_square(a);
  check_matrices(b, "the right-hand side");
  require(a.size(-1) == b.size(-2), "cannot solve sizes {} for sizes {}", a.sizes(), b.sizes());
}

template <bool Upper>
Tensor solve_triangle(const Tensor& a, const Tensor& b) {
  check_system(a, b);
  const Tensor x = per_matrix(Upper ? "solve_upper" : "solve_lower", {a, b},
                              {{b.dtype(), last(b.sizes(), 2)}})[0];
  return with_gradient(x, {a, b}, [](const Backward& back) {
    const Tensor of_b = solve_triangle<!Upper>(adjoint(back[0]), back.gradient);
    if (back.which == 1) return of_b;
    const Tensor of_a = -matmul(of_b, adjoint(back.result));
    return Upper ? triu(of_a) : tril(of_a);
  });
}

constexpr auto solve_lower = solve_triangle<false>;
constexpr auto solve_upper = solve_triangle<true>;

/// `A X = B` in one step, which keeps no factors. Also gives `info`, for each matrix of the result.
TensorPair solve_directly(const Tensor& a, const Tensor& b) {
  check_system(a, b);
  const Tensors parts =
      per_matrix("solve", {a, b}, {{b.dtype(), last(b.sizes(), 2)}, {DType::Int32, {}}});
  const auto gradient = [](const Backward& back) {
    const Tensor of_b = std::get<0>(solve_directly(adjoint(back[0]), back.gradient));
    return back.which == 1 ? of_b : -matmul(of_b, adjoint(back.result));
  };
  return {with_gradient(parts[0], {a, b}, gradient), parts[1]};
}

void require_regular(const Tensor& info) { require_all(info == 0, "the matrix is singular"); }

/// A matrix with its rows swapped, as a lower triangle with a unit diagonal times an upper one.
struct Factors {
  static Factors of(const Tensor& a, bool pivot = true) {
    check_matrices(a);
    check(pivot, "a factorisation without pivoting is not available on the CPU");
    const Tensors parts = per_matrix("lu", {a},
                                     {{a.dtype(), last(a.sizes(), 2)},
                                      {DType::Int32, {smaller(a.size(-2), a.size(-1))}},
                                      {DType::Int32, {}}});
    const auto gradient = [](const Backward& b) {
      return Factors{b.result, b[1]}.pull_back(b.gradient);
    };
    return {with_gradient(parts[0], {a, parts[1]}, gradient), parts[1], parts[2]};
  }

  Tensor pull_back(const Tensor& gradient) const {
    check<UnsupportedError>(known(packed.size(-2) == packed.size(-1)),
                            "has a gradient only for square matrices");
    const Tensor inner = tril(matmul(adjoint(lower()), tril(gradient, -1)), -1) +
                         triu(matmul(triu(gradient), adjoint(upper())));
    return matmul(permutation(),
                  solve_upper(adjoint(lower()), adjoint(solve_upper(packed, adjoint(inner)))));
  }

  /// Which row of the matrix each row of the product is.
  Tensor row_order() const {
    check_dtype(pivots, DType::Int32, "pivots");
    require_sizes(pivots, joined(batch_of(packed), {smaller(packed.size(-2), packed.size(-1))}),
                  "pivots");
    return prim::host({"pivot"}, {pivots}, {{DType::Int64, without_last(packed.sizes(), 1)}})[0];
  }

  Tensor permutation() const {
    const Tensor order = unsqueeze(row_order(), -2);
    return cast_to(order == positions_along({packed.size(-2), 1}, 0), packed.dtype());
  }
  Tensor lower() const { return with_unit_diagonal(tril(slice(packed, -1, 0, packed.size(-2)))); }
  Tensor upper() const { return triu(slice(packed, -2, 0, packed.size(-1))); }

  /// `A X = B`, or with `adjoined` the same for the adjoint of A.
  Tensor solve(const Tensor& b, bool adjoined = false) const {
    check_square(packed);
    check_matrices(b, "the right-hand side");
    const auto reordered = [](const Tensor& x, const Tensor& order) {
      require(x.size(-2) == order.size(-1), "expected {} rows, but got sizes {}", order.size(-1),
              x.sizes());
      const Tensors pair = broadcast_tensors({x, unsqueeze(order, -1)});
      return gather(pair[0], -2, pair[1]);
    };
    if (!adjoined) return solve_upper(packed, solve_lower(lower(), reordered(b, row_order())));
    return reordered(solve_upper(adjoint(lower()), solve_lower(adjoint(packed), b)),
                     argsort(row_order()));
  }

  /// Numbers whose product is the determinant.
  Tensor signed_diagonal() const {
    const Tensor entries = diagonal(packed, 0, -2, -1);
    return where(pivots == positions_along({pivots.size(-1)}, 0) + 1, entries, -entries);
  }

  Tensor packed;
  Tensor pivots;
  Tensor info;
};

Factors square_factors(const Tensor& a) {
  check_square(a);
  return Factors::of(in_double(a));
}

const Op lu_factor_ex{{"linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) "
                       "-> (Tensor LU, Tensor pivots, Tensor info)",
                       "_lu_with_info(Tensor self, bool pivot=True, bool check_errors=True) -> "
                       "(Tensor LU, Tensor pivots, Tensor info)"},
                      solver | AutocastWide,
                      [](const Tensor& a, bool pivot, bool checked) {
                        const Factors factors = Factors::of(a, pivot);
                        if (checked) require_regular(factors.info);
                        return TensorTriple{factors.packed, factors.pivots, factors.info};
                      }};

const Op lu_factor{"linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)",
                   solver, [](const Tensor& a, bool pivot) {
                     const auto [packed, pivots, info] = lu_factor_ex(a, pivot, true);
                     return TensorPair{packed, pivots};
                   }};

const Op lu_unpack{
    "lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) "
    "-> (Tensor P, Tensor L, Tensor U)",
    CastOut,
    [](const Tensor& packed, const Tensor& pivots, bool with_triangles, bool with_permutation) {
      check_matrices(packed);
      const Factors factors{packed, pivots};
      const Tensor nothing = zeros({0}, packed.dtype());
      return TensorTriple{with_permutation ? factors.permutation() : nothing,
                          with_triangles ? factors.lower() : nothing,
                          with_triangles ? factors.upper() : nothing};
    }};

const Op linalg_lu_solve{
    "linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> "
    "Tensor",
    solver,
    [](const Tensor& packed, const Tensor& pivots, const Tensor& b, bool left, bool adjoined) {
      const Factors factors{packed, pivots};
      return left ? column_major(factors.solve(b, adjoined))
                  : formatted(adjoint(factors.solve(adjoint(b), !adjoined)), false);
    }};

const Op lu_solve{"lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor",
                  solver | AutocastWide,
                  [](const Tensor& b, const Tensor& packed, const Tensor& pivots) {
                    return linalg_lu_solve(packed, pivots, b);
                  }};

/// `A X = B` or `X A = B`, and `info`. A matrix that serves several of B's is factorised only once.
TensorPair solve_system(const Tensor& a, const Tensor& b, bool left) {
  check_matrices(b, "the right-hand side");
  const Shape own = batch_of(a);
  const auto is_same = [](const Sym& x, const Sym& y) { return known(x == y); };
  if (left && std::ranges::equal(own, broadcast_sizes(own, batch_of(b)), is_same))
    return solve_directly(a, b);
  const Factors factors = square_factors(a);
  return {cast_to(linalg_lu_solve(factors.packed, factors.pivots, in_double(b), left), a.dtype()),
          factors.info};
}

const Op solve_ex{
    "linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor "
    "result, Tensor info)",
    solver, [](const Tensor& a, const Tensor& b, bool left, bool checked) {
      check_square(a);
      check_dtype(b, a.dtype(), "B");
      bool holds_vectors = b.dim() + 1 == a.dim();
      for (int64_t dim = 0; dim < b.dim(); ++dim)
        holds_vectors = holds_vectors && guard(b.size(dim) == a.size(dim));
      holds_vectors = holds_vectors || b.dim() == 1;
      check(left || !holds_vectors,
            "expected matrices on the right-hand side with left=False, but got sizes {}",
            b.sizes());
      const auto [x, info] = solve_system(a, holds_vectors ? unsqueeze(b, -1) : b, left);
      if (checked) require_regular(info);
      if (!holds_vectors) return TensorPair{left ? column_major(x) : formatted(x, false), info};
      const Tensor vectors = select(x, -1, 0);
      return TensorPair{vectors.dim() > 1 ? column_major(vectors) : formatted(vectors, false),
                        info};
    }};

// The forms that PyTorch's own operators come down to under torch.compile. They also give factors.

TensorPair packed_factors(const Tensor& a) {
  const auto [packed, pivots, info] = lu_factor_ex(a);
  return {packed, pivots};
}

const Op core_solve{
    "_linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor "
    "result, Tensor LU, Tensor pivots, Tensor info)",
    solver, [](const Tensor& a, const Tensor& b, bool left, bool checked) {
      const auto [x, info] = solve_ex(a, b, left, checked);
      return std::tuple_cat(std::tuple{x}, packed_factors(a), std::tuple{info});
    }};

const Op core_slogdet{
    "_linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet, Tensor LU, Tensor pivots)",
    solver, [](const Tensor& a) { return std::tuple_cat(linalg_slogdet(a), packed_factors(a)); }};

const Op core_det{
    "_linalg_det(Tensor A) -> (Tensor result, Tensor LU, Tensor pivots)", solver,
    [](const Tensor& a) { return std::tuple_cat(std::tuple{linalg_det(a)}, packed_factors(a)); }};

const Op check_errors{"_linalg_check_errors(Tensor info, str api_name, *, bool is_matrix) -> ()",
                      Plain, [](const Tensor& info, const std::string& name, bool /*is_matrix*/) {
                        require_all(info == 0,
                                    name + ": the matrix is singular, or is not positive definite");
                      }};

const Op logdet{"logdet(Tensor self) -> Tensor", Plain, [](const Tensor& a) {
                  const auto [sign, magnitude] = linalg_slogdet(a);
                  return is_complex(a.dtype()) ? log(sign) + magnitude
                                               : where(sign < 0, log(sign), magnitude);
                }};

const Op triangular_solve{
    "triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, bool "
    "unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)",
    solver | AutocastWide,
    [](const Tensor& b, const Tensor& a, bool upper, bool transposed, bool unit) {
      const Tensor x = linalg_solve_triangular(transposed ? transpose(a, -2, -1) : a, b,
                                               upper != transposed, true, unit);
      return TensorPair{x, column_major(expand(a, joined(batch_of(x), last(a.sizes(), 2))))};
    }};

/// Among Hermitian matrices, whichever triangle was read.
Tensor cholesky_gradient(const Backward& b) {
  const Tensor upper = adjoint(b.result);
  const Tensor inner = 0.5 * from_lower_triangle(matmul(upper, b.gradient));
  return solve_upper(upper, adjoint(solve_upper(upper, inner)));
}

const Op cholesky_ex{
    "linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor L, "
    "Tensor info)",
    solver | AutocastWide, [](const Tensor& a, bool upper, bool checked) {
      check_square(a);
      const Tensors parts = per_matrix("cholesky", {upper ? adjoint(a) : a},
                                       {{a.dtype(), last(a.sizes(), 2)}, {DType::Int32, {}}});
      if (checked) require_all(parts[1] == 0, "the matrix is not positive definite");
      const Tensor lower = with_gradient(parts[0], {a}, cholesky_gradient);
      return TensorPair{column_major(upper ? adjoint(lower) : lower), parts[1]};
    }};

const Op cholesky_solve{"cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor",
                        solver | AutocastWide,
                        [](const Tensor& b, const Tensor& factor, bool upper) {
                          check_square(factor);
                          check_dtype(b, factor.dtype(), "the right-hand side");
                          const Tensor lower = upper ? adjoint(factor) : factor;
                          return column_major(solve_upper(adjoint(lower), solve_lower(lower, b)));
                        }};

const Op cholesky_inverse{
    "cholesky_inverse(Tensor self, bool upper=False) -> Tensor", solver | AutocastWide,
    [](const Tensor& factor, bool upper) {
      check_square(factor);
      require_all(diagonal(factor, 0, -2, -1) != 0, "the factor has a zero on its diagonal");
      return cholesky_solve(identity_like(factor, factor.size(-1), factor.size(-1)), factor, upper);
    }};

const Op geqrf{
    "geqrf(Tensor self) -> (Tensor a, Tensor tau)", solver | AutocastWide, [](const Tensor& a) {
      check_matrices(a);
      const Tensors parts = per_matrix(
          "qr", {a},
          {{a.dtype(), last(a.sizes(), 2)}, {a.dtype(), {smaller(a.size(-2), a.size(-1))}}});
      return TensorPair{parts[0], parts[1]};
    }};

void check_reflectors(const Tensor& reflectors, const Tensor& factors) {
  check_matrices(reflectors);
  check_rank(factors, reflectors.dim() - 1, "tau");
  const Sym& count = factors.size(-1);
  require_sizes(factors, joined(batch_of(reflectors), {count}), "tau");
  require(count <= reflectors.size(-2) && count <= reflectors.size(-1),
          "sizes {} do not hold {} reflectors", reflectors.sizes(), count);
}

/// The first columns of the reflectors' product, at least one for each of them.
Tensor product_of(const Tensor& reflectors, const Tensor& factors, const Sym& columns) {
  check_reflectors(reflectors, factors);
  return per_matrix("form_q", {reflectors, unsqueeze(factors, -1)},
                    {{reflectors.dtype(), {reflectors.size(-2), columns}}})[0];
}

Tensor reflected(const Tensor& reflectors, const Tensor& factors, const Tensor& c, bool adjoined) {
  check_reflectors(reflectors, factors);
  require_sizes(c, replaced(reflectors.sizes(), reflectors.dim() - 1, c.size(-1)),
                "the other matrix");
  return per_matrix(adjoined ? "apply_q_adjoint" : "apply_q",
                    {reflectors, unsqueeze(factors, -1), c}, {{c.dtype(), last(c.sizes(), 2)}})[0];
}

const Op householder_product{{"linalg_householder_product(Tensor input, Tensor tau) -> Tensor",
                              "orgqr(Tensor self, Tensor input2) -> Tensor"},
                             solver | AutocastWide,
                             [](const Tensor& a, const Tensor& factors) {
                               check_matrices(a);
                               require(a.size(-2) >= a.size(-1),
                                       "expected no more columns than rows, but got sizes {}",
                                       a.sizes());
                               return product_of(a, factors, a.size(-1));
                             }};

const Op ormqr{
    "ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> "
    "Tensor",
    solver | AutocastWide,
    [](const Tensor& a, const Tensor& factors, const Tensor& c, bool left, bool adjoined) {
      check_matrices(c, "other");
      return left ? reflected(a, factors, c, adjoined)
                  : column_major(adjoint(reflected(a, factors, adjoint(c), !adjoined)));
    }};

template <bool OfQ>
Tensor qr_gradient(const Backward& b) {
  const Sym& columns = b[0].size(-1);
  check<UnsupportedError>(
      guard(b[0].size(-2) >= columns && b.gradient.size(OfQ ? -1 : -2) == columns),
      "has a gradient only for reduced factors with a square R");
  const auto [q, r] = linalg_qr(b[0]);
  const Tensor inner = OfQ ? -matmul(adjoint(b.gradient), q) : matmul(r, adjoint(b.gradient));
  const Tensor sum = matmul(q, from_lower_triangle(inner));
  return adjoint(solve_upper(r, adjoint(OfQ ? sum + b.gradient : sum)));
}

const Op matrix_power{{"linalg_matrix_power(Tensor self, int n) -> Tensor",
                       "matrix_power(Tensor self, int n) -> Tensor"},
                      KeepOrder | AutocastNarrow | WideIntegers,
                      [](const Tensor& a, int64_t exponent) {
                        check_least_rank(a, 2);
                        require(a.size(-2) == a.size(-1),
                                "expected square matrices, but got sizes {}", a.sizes());
                        if (exponent == 0)
                          return formatted(identity_like(a, a.size(-1), a.size(-1)), false);
                        Tensor square = exponent < 0 ? linalg_inv(a) : formatted(a, false);
                        OptionalTensor result;
                        for (int64_t bits = exponent; bits != 0; bits /= 2) {
                          if (bits % 2 != 0) result = result ? matmul(*result, square) : square;
                          square = matmul(square, square);
                        }
                        return *result;
                      }};

const Op tensorinv{
    "linalg_tensorinv(Tensor self, int ind=2) -> Tensor", View | AutocastWide,
    [](const Tensor& x, int64_t split) {
      check(split > 0 && split <= x.dim(), "expected ind from 1 to {}, but got {}", x.dim(), split);
      const Shape front = sublist(x.sizes(), 0, split);
      const Shape back = last(x.sizes(), x.dim() - split);
      return reshape(linalg_inv(reshape(x, {product(front), product(back)})), joined(back, front));
    }};

const Op tensorsolve{
    "linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor", AutocastWide,
    [](const Tensor& given, const Tensor& b, const std::optional<Ints>& dims) {
      const Tensor a = dims ? movedim(given, *dims, dim_range(-std::ssize(*dims), 0)) : given;
      check_least_rank(a, b.dim(), "A");
      const Shape sizes = last(a.sizes(), a.dim() - b.dim());
      return reshape(linalg_solve(reshape(a, {b.numel(), product(sizes)}), flatten(b)), sizes);
    }};

}  // namespace

const decltype(linalg_solve) linalg_solve{
    "linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor", solver | AutocastWide,
    [](const Tensor& a, const Tensor& b, bool left) {
      return std::get<0>(solve_ex(a, b, left, true));
    }};

const decltype(linalg_solve_triangular) linalg_solve_triangular{
    "linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool "
    "unitriangular=False) -> Tensor",
    solver, [](const Tensor& a, const Tensor& b, bool upper, bool left, bool unit) {
      check_square(a);
      check_matrices(b, "B");
      const auto turned = [&](const Tensor& x) { return left ? x : transpose(x, -2, -1); };
      const Tensor x = (upper == left ? solve_upper : solve_lower)(
          turned(unit ? with_unit_diagonal(a) : a), turned(b));
      return column_major(turned(x));
    }};

const decltype(linalg_inv_ex) linalg_inv_ex{
    "linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)",
    solver | AutocastWide, [](const Tensor& a, bool checked) {
      check_square(a);
      return solve_ex(a, identity_like(a, a.size(-1), a.size(-1)), true, checked);
    }};

const UnaryOp linalg_inv{{"linalg_inv(Tensor A) -> Tensor", "inverse(Tensor self) -> Tensor"},
                         solver | AutocastWide,
                         [](const Tensor& a) { return std::get<0>(linalg_inv_ex(a, true)); }};

const UnaryOp linalg_det{
    {"linalg_det(Tensor A) -> Tensor", "det(Tensor self) -> Tensor"}, CastOut, [](const Tensor& a) {
      return cast_to(prod(square_factors(a).signed_diagonal(), Ints{-1}), a.dtype());
    }};

const decltype(linalg_slogdet) linalg_slogdet{
    {"linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)",
     "slogdet(Tensor self) -> (Tensor sign, Tensor logabsdet)"},
    CastOut,
    [](const Tensor& a) {
      const Tensor entries = square_factors(a).signed_diagonal();
      return TensorPair{cast_to(prod(sgn(entries), Ints{-1}), a.dtype()),
                        cast_to(sum(log(abs(entries)), Ints{-1}), real_type(a.dtype()))};
    }};

const UnaryOp linalg_matrix_exp{
    {"linalg_matrix_exp(Tensor self) -> Tensor", "matrix_exp(Tensor self) -> Tensor"},
    Promote,
    [](const Tensor& a) {
      check_square(a);
      const Tensor y = per_matrix("exponential", {a}, {{a.dtype(), last(a.sizes(), 2)}})[0];
      // The derivative in a direction is a corner of the exponential of a block triangle.
      return with_gradient(y, {a}, [](const Backward& b) {
        const Tensor h = adjoint(b[0]);
        const Tensor blocks = cat({cat({h, b.gradient}, -1), cat({zeros_like(h), h}, -1)}, -2);
        return slice(slice(linalg_matrix_exp(blocks), -2, 0, h.size(-1)), -1, h.size(-1));
      });
    }};

const decltype(linalg_cholesky) linalg_cholesky{
    "linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor", solver | AutocastWide,
    [](const Tensor& a, bool upper) { return std::get<0>(cholesky_ex(a, upper, true)); }};

const decltype(linalg_lu) linalg_lu{
    "linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)", solver,
    [](const Tensor& a, bool pivot) {
      const Factors factors = Factors::of(a, pivot);
      return lu_unpack(factors.packed, factors.pivots);
    }};

const decltype(linalg_qr) linalg_qr{
    "linalg_qr(Tensor A, str mode='reduced') -> (Tensor Q, Tensor R)", solver | AutocastWide,
    [](const Tensor& a, const std::string& mode) {
      check(mode == "reduced" || mode == "complete" || mode == "r",
            "expected mode 'reduced', 'complete' or 'r', but got '{}'", mode);
      check_matrices(a);
      const auto [packed, factors] = geqrf(a);
      const Sym inner = mode == "complete" ? a.size(-2) : factors.size(-1);
      const auto finish = [&](const Tensor& factor, auto gradient) {
        return column_major(with_gradient(factor, {a}, gradient));
      };
      const Tensor r = finish(triu(narrow(packed, -2, 0, inner)), qr_gradient<false>);
      if (mode == "r") return TensorPair{zeros({0}, a.dtype()), r};
      return TensorPair{finish(product_of(packed, factors, inner), qr_gradient<true>), r};
    }};

}  // namespace wick
