#include "wick/ops/comparison.h"

#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/sizes.h"
#include "wick/ops/support.h"

namespace wick {
namespace {

constexpr Traits predicate = Elementwise | Promote;

template <ScalarOp Operation>
Tensor swapped(const Tensor& x, const Tensor& y) {
  return binary<Operation>(y, x);
}

template <ScalarOp Operation>
Tensor logical(const Tensor& x, const Tensor& y) {
  return binary<Operation>(cast_to(x, DType::Bool), cast_to(y, DType::Bool));
}

BinaryOp comparison(std::string_view name, BinaryOp::Definition definition) {
  return {{fmt::format("{}.Tensor(Tensor self, Tensor other) -> Tensor", name),
           fmt::format("{}.Scalar(Tensor self, Scalar other) -> Tensor", name)},
          Comparison,
          definition};
}

const Op allclose{
    "allclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) "
    "-> bool",
    Plain, [](const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
      return item(all(isclose(x, y, rtol, atol, equal_nan)));
    }};

const Op equal{"equal(Tensor self, Tensor other) -> bool", Plain,
               [](const Tensor& x, const Tensor& y) {
                 bool same_sizes = x.dim() == y.dim();
                 for (int64_t dim = 0; dim < x.dim(); ++dim)
                   same_sizes = same_sizes && guard(x.size(dim) == y.size(dim));
                 return same_sizes ? item(all(x == y)) : false;
               }};

}  // namespace

const BinaryOp eq = comparison("eq", binary<ScalarOp::Eq>);
const BinaryOp ne = comparison("ne", binary<ScalarOp::Ne>);
const BinaryOp lt = comparison("lt", binary<ScalarOp::Lt>);
const BinaryOp le = comparison("le", binary<ScalarOp::Le>);
const BinaryOp gt = comparison("gt", swapped<ScalarOp::Lt>);
const BinaryOp ge = comparison("ge", swapped<ScalarOp::Le>);

const UnaryOp isnan{"isnan(Tensor self) -> Tensor", predicate,
                    [](const Tensor& x) { return ne(x, x); }};
const UnaryOp isinf{"isinf(Tensor self) -> Tensor", predicate | ToFloat, [](const Tensor& x) {
                      return is_complex(x.dtype()) ? isinf(real_part(x)) | isinf(imag_part(x))
                                                   : abs(x) == infinity;
                    }};
const UnaryOp isposinf{"isposinf(Tensor self) -> Tensor", predicate | ToFloat | ExactOut,
                       [](const Tensor& x) { return x >= infinity; }};
const UnaryOp isneginf{"isneginf(Tensor self) -> Tensor", predicate | ToFloat | ExactOut,
                       [](const Tensor& x) { return x <= -infinity; }};
const UnaryOp isfinite{"isfinite(Tensor self) -> Tensor", predicate | ToFloat, [](const Tensor& x) {
                         return is_complex(x.dtype())
                                    ? isfinite(real_part(x)) & isfinite(imag_part(x))
                                    : abs(x) < infinity;
                       }};
const UnaryOp signbit{"signbit(Tensor self) -> Tensor", predicate | ToFloat | ExactOut,
                      [](const Tensor& x) { return copysign(1, x) < 0; }};

const UnaryOp logical_not{"logical_not(Tensor self) -> Tensor", Elementwise | InPlace,
                          [](const Tensor& x) { return ~cast_to(x, DType::Bool); }};
const BinaryOp logical_and{"logical_and(Tensor self, Tensor other) -> Tensor",
                           Elementwise | InPlace, logical<ScalarOp::And>};
const BinaryOp logical_or{"logical_or(Tensor self, Tensor other) -> Tensor", Elementwise | InPlace,
                          logical<ScalarOp::Or>};
const BinaryOp logical_xor{"logical_xor(Tensor self, Tensor other) -> Tensor",
                           Elementwise | InPlace, logical<ScalarOp::Xor>};

const decltype(isclose) isclose{
    "isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) "
    "-> Tensor",
    Elementwise, [](const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
      check_dtype(y, x.dtype(), "other");
      check(rtol >= 0 && atol >= 0, "expected no negative tolerance, but got rtol {} and atol {}",
            rtol, atol);
      const Tensor reference = y.dtype() > DType::Int64 ? y : cast_to(y, DType::Float32);
      const Tensor error = abs(cast_to(x, reference.dtype()) - reference);
      const Tensor close = (x == y) | (isfinite(error) & (error <= atol + abs(rtol * reference)));
      return equal_nan ? close | (isnan(x) & isnan(y)) : close;
    }};

}  // namespace wick
