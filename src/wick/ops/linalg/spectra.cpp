// Singular values and eigenvalues, and the norms, ranks and pseudo-inverses that they give.
#include "wick/ops/complex.h"
#include "wick/ops/creation.h"
#include "wick/ops/linalg.h"
#include "wick/ops/linalg/matrices.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/slicing.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

using Driver = std::optional<std::string>;

constexpr Traits solver = KeepOrder | CastOut;

void require_finite(const Tensor& a) {
  require_all(isfinite(a), "expected a matrix of finite numbers");
}

enum class Vectors : uint8_t { None, Thin, Full };

/// `x` less its adjoint, with each element divided by its column's value less its row's.
Tensor over_gaps(const Tensor& x, const Tensor& values) {
  const Tensor gaps = unsqueeze(values, -2) - unsqueeze(values, -1);
  const Tensor is_diagonal = eye(x.size(-1), x.size(-1), DType::Bool);
  return where(is_diagonal, 0, (x - adjoint(x)) / where(is_diagonal, 1, gaps));
}

Tensors singular(const Tensor& a, Vectors vectors);

/// From that of U, S or V. The columns that fill out a basis have none.
Tensor singular_gradient(const Backward& b, size_t part) {
  const Tensors thin = singular(b[0], Vectors::Thin);
  const Tensor values = unsqueeze(thin[1], -2);
  if (part == 1) return matmul(thin[0] * unsqueeze(b.gradient, -2), adjoint(thin[2]));
  const Tensor& own = thin[part];
  const Tensor gradient = slice(b.gradient, -1, 0, own.size(-1));
  const Tensor inner = matmul(adjoint(own), gradient);
  Tensor turn = over_gaps(inner, square(thin[1])) * values;
  // The phase that each pair of vectors shares is counted once.
  if (part == 0) turn = turn + triu(tril(inner - adjoint(inner))) / (2 * values);
  Tensor change = matmul(own, turn);
  if (!known(own.size(-2) == own.size(-1)))
    change = change + (gradient - matmul(own, inner)) / values;
  return part == 0 ? matmul(change, adjoint(thin[2])) : matmul(thin[0], adjoint(change));
}

/// U, S and V.
Tensors singular(const Tensor& a, Vectors vectors) {
  check_matrices(a);
  require_finite(a);
  const Sym count = smaller(a.size(-2), a.size(-1));
  const auto basis = [&](const Sym& side) {
    if (vectors == Vectors::None) return prim::TensorType{a.dtype(), {0, 0}};
    return prim::TensorType{a.dtype(), {side, vectors == Vectors::Full ? side : count}};
  };
  Tensors parts = per_matrix(
      "svd", {a}, {basis(a.size(-2)), {real_type(a.dtype()), {count}}, basis(a.size(-1))});
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i] =
        with_gradient(parts[i], {a}, [i](const Backward& b) { return singular_gradient(b, i); });
  return parts;
}

template <bool WithVectors>
TensorPair hermitian_eigen(const Tensor& a, const std::string& triangle) {
  check_square(a);
  const bool is_upper = triangle == "U" || triangle == "u";
  check(is_upper || triangle == "L" || triangle == "l", "expected UPLO 'L' or 'U', but got '{}'",
        triangle);
  const Tensors parts = per_matrix(
      "hermitian_eigen", {is_upper ? adjoint(a) : a},
      {{real_type(a.dtype()), {a.size(-1)}}, {a.dtype(), Shape(2, WithVectors ? a.size(-1) : 0)}});
  const auto gradient = [triangle](const Backward& b) {
    const auto [values, vectors] = hermitian_eigen<true>(b[0], triangle);
    const Tensor change =
        b.gradient.dim() < vectors.dim()
            ? vectors * unsqueeze(b.gradient, -2)
            : matmul(vectors, 0.5 * over_gaps(matmul(adjoint(vectors), b.gradient), values));
    return matmul(change, adjoint(vectors));
  };
  return {with_gradient(parts[0], {a}, gradient), with_gradient(parts[1], {a}, gradient)};
}

template <bool WithVectors>
TensorPair general_eigen(const Tensor& a) {
  check_square(a);
  require_finite(a);
  const DType dtype = complex_type(a.dtype());
  const Tensors parts = per_matrix(
      "eigen", {a}, {{dtype, {a.size(-1)}}, {dtype, Shape(2, WithVectors ? a.size(-1) : 0)}});
  return {parts[0], parts[1]};
}

/// A decomposition in double precision, which knows the singular values that count as zero.
class Truncated {
 public:
  Truncated(const Tensor& a, const OptionalTensor& absolute, const OptionalTensor& relative,
            bool hermitian, Vectors vectors)
      : matrix_(a) {
    hermitian ? check_square(a) : check_matrices(a);
    parts_ = singular(in_double(hermitian ? from_lower_triangle(a) : a), vectors);
    const Tensor least = absolute.value_or(0.0);
    const Tensor noise =
        Scalar(SymFloat::from_int(larger(a.size(-2), a.size(-1))) * epsilon_of(a.dtype()));
    const Tensor share = relative ? *relative : where(least > 0, 0, in_double(noise));
    const Tensor greatest = slice(values(), -1, 0, 1);
    kept_ = values() >
            maximum(unsqueeze(in_double(least), -1), unsqueeze(in_double(share), -1) * greatest);
  }

  const Tensor& values() const { return parts_[1]; }
  Tensor rank() const { return sum(kept_, Ints{-1}); }
  Tensor inverse() const {
    const Tensor y =
        matmul(parts_[2] * unsqueeze(where(kept_, 1 / values(), 0), -2), adjoint(parts_[0]));
    // That of the factors is not finite where singular values are equal.
    return with_gradient(y, {in_double(matrix_)}, [](const Backward& b) {
      const Tensor& x = b.result;
      const Tensor xh = adjoint(x);
      const Tensor left = matmul(adjoint(b.gradient), matmul(x, xh));
      const Tensor right = matmul(matmul(xh, x), adjoint(b.gradient));
      return left - matmul(b[0], matmul(x, left)) + right - matmul(matmul(right, x), b[0]) -
             matmul(matmul(xh, b.gradient), xh);
    });
  }

 private:
  Tensor matrix_;
  Tensors parts_;
  Tensor kept_;
};

const Op pinv{{"linalg_pinv.atol_rtol_tensor(Tensor self, *, Tensor? atol=None, Tensor? rtol=None, "
               "bool hermitian=False) -> Tensor",
               "linalg_pinv.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, "
               "bool hermitian=False) -> Tensor"},
              CastOut | AutocastWide | AutocastNarrow,
              [](const Tensor& a, const OptionalTensor& absolute, const OptionalTensor& relative,
                 bool hermitian) {
                return cast_to(Truncated(a, absolute, relative, hermitian, Vectors::Thin).inverse(),
                               a.dtype());
              }};

const Op relative_pinv{
    {"linalg_pinv(Tensor self, float rcond, bool hermitian=False) -> Tensor",
     "linalg_pinv.rcond_tensor(Tensor self, Tensor rcond, bool hermitian=False) -> Tensor"},
    CastOut | AutocastWide | AutocastNarrow,
    [](const Tensor& a, const Tensor& relative, bool hermitian) {
      return pinv(a, {}, relative, hermitian);
    }};

const Op pinverse{"pinverse(Tensor self, float rcond=1e-15) -> Tensor", AutocastWide,
                  [](const Tensor& a, const Tensor& relative) { return pinv(a, {}, relative); }};

const Op matrix_rank{{"linalg_matrix_rank.atol_rtol_tensor(Tensor input, *, Tensor? atol=None, "
                      "Tensor? rtol=None, bool hermitian=False) -> Tensor",
                      "linalg_matrix_rank.atol_rtol_float(Tensor self, *, float? atol=None, float? "
                      "rtol=None, bool hermitian=False) -> Tensor"},
                     CastOut | AutocastWide,
                     [](const Tensor& a, const OptionalTensor& absolute,
                        const OptionalTensor& relative, bool hermitian) {
                       return Truncated(a, absolute, relative, hermitian, Vectors::None).rank();
                     }};

const Op absolute_matrix_rank{
    {"linalg_matrix_rank(Tensor self, float tol, bool hermitian=False) -> Tensor",
     "linalg_matrix_rank.tol_tensor(Tensor input, Tensor tol, bool hermitian=False) -> Tensor"},
    CastOut | AutocastWide,
    [](const Tensor& a, const Tensor& absolute, bool hermitian) {
      return matrix_rank(a, absolute, 0.0, hermitian);
    }};

// Every driver takes the same road. It decides only which of the other results are given.
const Op lstsq{
    "linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None) -> (Tensor "
    "solution, Tensor residuals, Tensor rank, Tensor singular_values)",
    solver | AutocastWide,
    [](const Tensor& a, const Tensor& given, const OptionalTensor& relative, const Driver& named) {
      const std::string driver = named.value_or("gelsy");
      const bool with_values = driver == "gelsd" || driver == "gelss";
      check(with_values || driver == "gels" || driver == "gelsy",
            "expected driver 'gels', 'gelsy', 'gelsd' or 'gelss', but got '{}'", driver);
      check_dtype(given, a.dtype(), "b");
      const Truncated truncated(a, {}, driver == "gels" ? 0.0 : relative, false, Vectors::Thin);
      const bool holds_vectors = given.dim() + 1 == a.dim();
      const Tensor b = in_double(holds_vectors ? unsqueeze(given, -1) : given);
      check_rank(b, a.dim(), "b");
      const Tensor x = matmul(truncated.inverse(), b);
      const DType real = real_type(a.dtype());
      Tensor residuals = zeros({0}, real);
      if (driver != "gelsy" && guard(a.size(-2) > a.size(-1)))
        residuals = cast_to(sum(squared_magnitude(matmul(in_double(a), x) - b), Ints{-2}), real);
      const Tensor solution = column_major(cast_to(x, a.dtype()));
      return std::tuple{
          holds_vectors ? select(solution, -1, 0) : solution, residuals,
          driver == "gels" ? zeros({0}, DType::Int64) : expand(truncated.rank(), batch_of(x)),
          with_values ? cast_to(expand(truncated.values(), joined(batch_of(x), {-1})), real)
                      : zeros({0}, real)};
    }};

const Op svd{
    "svd(Tensor self, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)",
    solver | AutocastWide, [](const Tensor& a, bool thin, bool with_vectors) {
      const Tensors parts = singular(a, !with_vectors ? Vectors::None
                                        : thin        ? Vectors::Thin
                                                      : Vectors::Full);
      if (with_vectors) return TensorTriple{parts[0], parts[1], formatted(parts[2], false)};
      const auto blank = [&](const Sym& side) {
        return zeros(joined(batch_of(a), {side, side}), a.dtype());
      };
      return TensorTriple{blank(a.size(-2)), parts[1], column_major(blank(a.size(-1)))};
    }};

// The forms that PyTorch's own operators come down to under torch.compile.

const Op core_svd{
    "_linalg_svd(Tensor A, bool full_matrices=False, bool compute_uv=True, *, str? driver=None) -> "
    "(Tensor U, Tensor S, Tensor Vh)",
    solver, [](const Tensor& a, bool full, bool with_vectors, const Driver& driver) {
      if (with_vectors) return linalg_svd(a, full, driver);
      return TensorTriple{zeros({0}, a.dtype()), linalg_svdvals(a, driver), zeros({0}, a.dtype())};
    }};

const Op core_eigh{
    "_linalg_eigh(Tensor A, str UPLO=\"L\", bool compute_v=True) -> (Tensor eigenvalues, Tensor "
    "eigenvectors)",
    solver, [](const Tensor& a, const std::string& triangle, bool with_vectors) {
      if (with_vectors) return hermitian_eigen<true>(a, triangle);
      return TensorPair{std::get<0>(hermitian_eigen<false>(a, triangle)), zeros({0}, a.dtype())};
    }};

const Op eigvalsh{"linalg_eigvalsh(Tensor self, str UPLO=\"L\") -> Tensor", CastOut | AutocastWide,
                  [](const Tensor& a, const std::string& triangle) {
                    return std::get<0>(hermitian_eigen<false>(a, triangle));
                  }};
const Op eigvals{"linalg_eigvals(Tensor self) -> Tensor", CastOut | AutocastWide,
                 [](const Tensor& a) { return std::get<0>(general_eigen<false>(a)); }};

const Op polar_decomposition{
    "linalg_polar(Tensor A) -> (Tensor U, Tensor H)", CastOut, [](const Tensor& a) {
      check_matrices(a);
      require(a.size(-2) >= a.size(-1), "expected no more columns than rows, but got sizes {}",
              a.sizes());
      const auto [u, s, vh] = linalg_svd(in_double(a), false);
      return TensorPair{cast_to(matmul(u, vh), a.dtype()),
                        cast_to(matmul(adjoint(vh), unsqueeze(s, -1) * vh), a.dtype())};
    }};

const Op hermitian_sqrt{
    "linalg_matrix_sqrth(Tensor self) -> Tensor", CastOut | AutocastWide, [](const Tensor& a) {
      check_square(a);
      const auto [values, vectors] = linalg_eigh(in_double(a));
      return cast_to(matmul(vectors * unsqueeze(sqrt(maximum(values, 0)), -2), adjoint(vectors)),
                     a.dtype());
    }};

/// `order` is a number, "fro" or "nuc".
Tensor norm_of_matrices(const Tensor& input, const Argument& order, const Ints& given, bool keepdim,
                        std::optional<DType> dtype) {
  check_least_rank(input, 2);
  check_inexact(input);
  check(given.size() == 2, "expected 2 dimensions, but got {}", to_string(given));
  const Ints dims = wrap_dims(given, input.dim());
  const Tensor a = movedim(cast_to(input, dtype.value_or(input.dtype())), dims, {-2, -1});
  Tensor y;
  if (const auto* name = order.get_if<std::string>()) {
    check(*name == "fro" || *name == "nuc",
          "expected the order 'fro', 'nuc' or a number, but got '{}'", *name);
    y = *name == "fro" ? linalg_vector_norm(a, 2, Ints{-2, -1}) : sum(linalg_svdvals(a), Ints{-1});
  } else {
    const double p = order.to<double>();
    check(std::abs(p) == 1 || std::abs(p) == 2 || std::isinf(p),
          "expected an order of 1, 2, infinity or their negatives, but got {}", p);
    const Tensor lengths = std::abs(p) == 2
                               ? linalg_svdvals(a)
                               : linalg_vector_norm(a, 1, Ints{std::isinf(p) ? -1 : -2});
    y = p > 0 ? amax(constant_pad_nd(lengths, {0, 1}), Ints{-1}) : amin(lengths, Ints{-1});
  }
  return keepdim ? movedim(append_dims(y, 2), {-2, -1}, dims) : y;
}

const Op<decltype(norm_of_matrices)> matrix_norm{
    {"linalg_matrix_norm(Tensor self, Scalar ord, int[] dim=[-2,-1], bool keepdim=False, *, "
     "ScalarType? dtype=None) -> Tensor",
     "linalg_matrix_norm.str_ord(Tensor self, str ord='fro', int[] dim=[-2,-1], bool "
     "keepdim=False, *, ScalarType? dtype=None) -> Tensor"},
    ComputesInDType,
    norm_of_matrices};

const Op norm{
    {"linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, bool keepdim=False, *, "
     "ScalarType? dtype=None) -> Tensor",
     "linalg_norm.ord_str(Tensor self, str ord, int[1]? dim=None, bool keepdim=False, *, "
     "ScalarType? dtype=None) -> Tensor"},
    ComputesInDType,
    [](const Tensor& x, const Argument& order, const ReducedDims& dims, bool keepdim,
       std::optional<DType> dtype) {
      if (order.is_none() && !dims) return linalg_vector_norm(x, 2, dims, keepdim, dtype);
      const int64_t rank = dims ? std::ssize(*dims) : x.dim();
      check(rank == 1 || rank == 2, "expected a norm over 1 or 2 dimensions, but got {}", rank);
      if (rank == 2 && !order.is_none())
        return matrix_norm(x, order, dims.value_or(Ints{0, 1}), keepdim, dtype);
      return linalg_vector_norm(x, order.is_none() ? 2 : order.to<Scalar>(), dims, keepdim, dtype);
    }};

const Op nuclear_norm{"nuclear_norm.dim(Tensor self, int[2] dim, bool keepdim=False) -> Tensor",
                      Plain, [](const Tensor& x, const Ints& dims, bool keepdim) {
                        return matrix_norm(x, "nuc", dims, keepdim);
                      }};

const Op cond{
    {"linalg_cond(Tensor self, Scalar? p=None) -> Tensor",
     "linalg_cond.p_str(Tensor self, str p) -> Tensor"},
    CastOut | AutocastWide,
    [](const Tensor& a, const Argument& given) {
      check_matrices(a);
      if (a.size(-2).is(0) || a.size(-1).is(0)) return zeros(batch_of(a), real_type(a.dtype()));
      const Argument order = given.is_none() ? 2 : given;
      if (const auto* p = order.get_if<Scalar>(); p != nullptr && (p->is(2) || p->is(-2))) {
        const Tensor values = linalg_svdvals(a);
        return select(values, -1, p->is(2) ? 0 : -1) / select(values, -1, p->is(2) ? -1 : 0);
      }
      const auto [inverse, info] = linalg_inv_ex(a);
      const Tensor is_singular = info != 0;
      return where(is_singular, infinity,
                   matrix_norm(a, order) *
                       matrix_norm(where(append_dims(is_singular, 2), 0, inverse), order));
    }};

}  // namespace

const decltype(linalg_svd) linalg_svd{
    "linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, "
    "Tensor Vh)",
    solver | AutocastWide, [](const Tensor& a, bool full, const Driver& driver) {
      check(!driver, "a driver cannot be chosen on the CPU");
      const Tensors parts = singular(a, full ? Vectors::Full : Vectors::Thin);
      return TensorTriple{parts[0], parts[1], column_major(adjoint(parts[2]))};
    }};

const decltype(linalg_svdvals) linalg_svdvals{
    "linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor", CastOut | AutocastWide,
    [](const Tensor& a, const Driver& driver) {
      check(!driver, "a driver cannot be chosen on the CPU");
      return singular(a, Vectors::None)[1];
    }};

const decltype(linalg_eigh) linalg_eigh{
    "linalg_eigh(Tensor self, str UPLO=\"L\") -> (Tensor eigenvalues, Tensor eigenvectors)",
    solver | AutocastWide, hermitian_eigen<true>};
const decltype(linalg_eig) linalg_eig{
    "linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)", solver | AutocastWide,
    general_eigen<true>};

}  // namespace wick
