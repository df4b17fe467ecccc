#include "wick/ops/maths.h"

#include <cmath>
#include <numbers>

#include "wick/ops/comparison.h"
#include "wick/ops/creation.h"
#include "wick/ops/elementwise/complex_maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/special.h"
#include "wick/ops/support.h"
#include "wick/ops/widest_float.h"

namespace wick {
namespace {

using std::numbers::pi;

/// A function that extends to complex numbers.
template <ScalarOp Function>
Tensor analytic(const Tensor& x) {
  return is_complex(x.dtype()) ? complex_function(Function, x) : unary<Function>(x);
}

/// Integers are their own roundings.
template <ScalarOp Rounding>
Tensor rounded(const Tensor& x) {
  check_not_bool(x);
  check_real(x);
  return is_floating(x.dtype()) ? unary<Rounding>(x) : x;
}

Tensor integer_power(const Tensor& base, const Tensor& exponent) {
  Tensor result = constant(1, base.dtype());
  Tensor factor = base;
  for (int bit = 0; bit < 8 * size_of(base.dtype()); ++bit) {
    result = where((bitwise_right_shift(exponent, bit) & 1) != 0, result * factor, result);
    factor = factor * factor;
  }
  return where((exponent < 0) & (abs(base) != 1), 0, result);
}

Tensor power(const Tensor& base, const Tensor& exponent) {
  if (base.dtype() == DType::Bool) return base | ~exponent;
  if (is_complex(base.dtype())) return complex_power(base, exponent);
  return is_floating(base.dtype()) ? binary<ScalarOp::Pow>(base, exponent)
                                   : integer_power(base, exponent);
}

/// The exponent is rounded to `dtype`, which is that of the result.
Tensor power_of_number(const Tensor& x, const Scalar& exponent, DType dtype) {
  if (exponent.is(0)) return ones_like(x);
  if (exponent.is(1)) return x;
  if (exponent.is(2)) return x * x;
  if (exponent.is(3)) return x * x * x;
  if (x.dtype() <= DType::Int64) {
    require(exponent.to_sym() >= 0, "cannot raise integers to the negative power {}", exponent);
  }
  if (exponent.is(0.5)) return sqrt(x);
  if (exponent.is(-0.5)) return rsqrt(x);
  if (exponent.is(-1)) return 1 / x;
  if (exponent.is(-2)) return 1 / (x * x);
  return power(x, widen(constant(exponent, dtype)));
}

/// Promotes by itself, to see the exponent's value where that is a number.
Tensor promoted_power(const Tensor& base, const Tensor& exponent) {
  const DType dtype = result_type(Tensors{base, exponent});
  const Tensor x = widen(cast_to(base, dtype));
  return cast_to(exponent.is_number() ? power_of_number(x, *exponent.storage()->number, dtype)
                                      : power(x, widen(cast_to(exponent, dtype))),
                 dtype);
}

const Op pow_in_place{{"pow_.Tensor(Tensor(a!) self, Tensor exponent) -> Tensor(a!)",
                       "pow_.Scalar(Tensor(a!) self, Scalar exponent) -> Tensor(a!)"},
                      Mutates | PerElement,
                      [](const Tensor& x, const Tensor& y) { return store_result(x, pow(x, y)); }};

const Op round_decimals{"round.decimals(Tensor self, *, int decimals) -> Tensor",
                        Pointwise | WideIntegers, [](const Tensor& x, int64_t decimals) {
                          check_floating(x);
                          const double scale =
                              std::pow(10.0, std::abs(static_cast<double>(decimals)));
                          return decimals < 0 ? round(x / scale) * scale : round(x * scale) / scale;
                        }};

const Op float_power{{"float_power.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor",
                      "float_power.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor",
                      "float_power.Scalar(Scalar self, Tensor exponent) -> Tensor"},
                     Elementwise | InPlace | ExactOut,
                     [](const Tensor& x, const Tensor& y) {
                       const DType dtype = is_complex(x.dtype()) || is_complex(y.dtype())
                                               ? DType::Complex128
                                               : DType::Float64;
                       return pow(cast_to(x, dtype), y.is_number() ? y : cast_to(y, dtype));
                     }};

const Op logaddexp2{"logaddexp2(Tensor self, Tensor other) -> Tensor", Elementwise | Promote,
                    [](const Tensor& x, const Tensor& y) {
                      check_floating(x);
                      return maximum(x, y) +
                             log1p(exp2(-where(x == y, 0, abs(x - y)))) * std::numbers::log2e;
                    }};

// Neighbouring numbers have neighbouring bit patterns, in half types too.
const Op nextafter{"nextafter(Tensor self, Tensor other) -> Tensor", Elementwise | InPlace,
                   [](const Tensor& given, const Tensor& target) {
                     const Tensor x = cast_to(given, result_type(Tensors{given, target}));
                     const Tensor y = cast_to(target, x.dtype());
                     check_floating(x);
                     if (!is_half(x.dtype())) return binary<ScalarOp::NextAfter>(x, y);
                     const Tensor start = where(x == 0, copysign(x, y), x);
                     const Tensor bits = prim::bitcast(start, DType::Int16);
                     const Tensor next = prim::bitcast(
                         where((x < y) != signbit(start), bits + 1, bits - 1), x.dtype());
                     return where(isnan(x) | isnan(y), x + y, where(x == y, y, next));
                   }};

const Op ldexp{"ldexp.Tensor(Tensor self, Tensor other) -> Tensor", Elementwise,
               [](const Tensor& x, const Tensor& exponent) {
                 if (!is_floating(x.dtype()) || exponent.dtype() > DType::Int64)
                   return x * pow(2.0, exponent);
                 // Two steps, since the power alone may overflow where the product does not.
                 const Tensor whole = clamp(cast_to(exponent, DType::Float64), -2046, 2046);
                 const Tensor first = trunc(0.5 * whole);
                 return cast_to(cast_to(x, DType::Float64) * exp2(first) * exp2(whole - first),
                                x.dtype());
               }};

const Op ldexp_in_place{
    "ldexp_(Tensor(a!) self, Tensor other) -> Tensor(a!)", Mutates | PerElement,
    [](const Tensor& x, const Tensor& exponent) { return store_result(x, ldexp(x, exponent)); }};

const Op frexp{"frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)",
               Elementwise | ExactOut, [](const Tensor& x) {
                 check_floating(x);
                 constexpr int64_t exponent_field = int64_t{0x7ff} << 52;
                 constexpr int64_t bias = 1022;
                 const Tensor wide = cast_to(x, DType::Float64);
                 const Tensor is_tiny = abs(wide) < 0x1p-1000;
                 const Tensor bits =
                     prim::bitcast(where(is_tiny, wide * 0x1p64, wide), DType::Int64);
                 const Tensor exponent = bitwise_right_shift(bits & exponent_field, 52) -
                                         where(is_tiny, bias + 64, bias);
                 const Tensor fraction =
                     prim::bitcast((bits & ~exponent_field) | (bias << 52), DType::Float64);
                 const Tensor is_ordinary = isfinite(x) & (x != 0);
                 const Tensor power = cast_to(where(is_ordinary, exponent, 0), DType::Int32);
                 return TensorPair{
                     with_gradient(where(is_ordinary, cast_to(fraction, x.dtype()), x), {x, power},
                                   [](const Backward& b) { return ldexp(b.gradient, -b[1]); }),
                     power};
               }};

const Op heaviside{"heaviside(Tensor self, Tensor values) -> Tensor",
                   Elementwise | InPlace | ExactOut, [](const Tensor& x, const Tensor& at_zero) {
                     check_dtype(at_zero, x.dtype(), "values");
                     return where(x == 0, at_zero, cast_to(x > 0, x.dtype()));
                   }};

const Op positive{"positive(Tensor(a) self) -> Tensor(a)", View | PerElement, [](const Tensor& x) {
                    check_not_bool(x);
                    return x;
                  }};

}  // namespace

const UnaryOp exp{"exp(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Exp>};
const UnaryOp exp2{"exp2(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Exp2>};
const UnaryOp expm1{"expm1(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Expm1>};
const UnaryOp log{"log(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Log>};
const UnaryOp log2{"log2(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Log2>};
const UnaryOp log10{"log10(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Log10>};
const UnaryOp log1p{"log1p(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Log1p>};
const UnaryOp sqrt{"sqrt(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Sqrt>};
const UnaryOp sin{"sin(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Sin>};
const UnaryOp cos{"cos(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Cos>};
const UnaryOp tan{"tan(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Tan>};
const UnaryOp asin{"asin(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Asin>};
const UnaryOp acos{"acos(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Acos>};
const UnaryOp atan{"atan(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Atan>};
const UnaryOp sinh{"sinh(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Sinh>};
const UnaryOp cosh{"cosh(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Cosh>};
const UnaryOp tanh{"tanh(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Tanh>};
const UnaryOp asinh{"asinh(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Asinh>};
const UnaryOp acosh{"acosh(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Acosh>};
const UnaryOp atanh{"atanh(Tensor self) -> Tensor", FloatPointwise, analytic<ScalarOp::Atanh>};
const UnaryOp erf{"erf(Tensor self) -> Tensor", FloatPointwise, unary<ScalarOp::Erf>};
const UnaryOp erfc{"erfc(Tensor self) -> Tensor", FloatPointwise, unary<ScalarOp::Erfc>};
const UnaryOp lgamma{"lgamma(Tensor self) -> Tensor", FloatPointwise, [](const Tensor& x) {
                       return with_slope(unary<ScalarOp::Lgamma>(x), x,
                                         [](const Tensor& t, const Tensor&) { return digamma(t); });
                     }};

const UnaryOp rsqrt{"rsqrt(Tensor self) -> Tensor", FloatPointwise,
                    [](const Tensor& x) { return 1 / sqrt(x); }};
const UnaryOp reciprocal{"reciprocal(Tensor self) -> Tensor", FloatPointwise,
                         [](const Tensor& x) { return 1 / x; }};
const UnaryOp sinc{"sinc(Tensor self) -> Tensor", FloatPointwise,
                   [](const Tensor& x) { return where(x == 0, 1, sin(pi * x) / (pi * x)); }};
const UnaryOp deg2rad{"deg2rad(Tensor self) -> Tensor", FloatPointwise,
                      [](const Tensor& x) { return x * (pi / 180); }};
const UnaryOp rad2deg{"rad2deg(Tensor self) -> Tensor", FloatPointwise,
                      [](const Tensor& x) { return x * (180 / pi); }};

const BinaryOp atan2{"atan2(Tensor self, Tensor other) -> Tensor", FloatPointwise,
                     binary<ScalarOp::Atan2>};
const BinaryOp hypot{"hypot(Tensor self, Tensor other) -> Tensor", FloatPointwise,
                     [](const Tensor& x, const Tensor& y) {
                       if (x.dtype() != DType::Float32 || x.dtype() == widest_float())
                         return binary<ScalarOp::Hypot>(x, y);
                       // In float64 the squares cannot overflow, and unlike a library call they
                       // vectorise.
                       const Tensor length = sqrt(square(cast_to(x, DType::Float64)) +
                                                  square(cast_to(y, DType::Float64)));
                       return where(isinf(x) | isinf(y), infinity, cast_to(length, x.dtype()));
                     }};
const BinaryOp copysign{{"copysign.Tensor(Tensor self, Tensor other) -> Tensor",
                         "copysign.Scalar(Tensor self, Scalar other) -> Tensor"},
                        FloatPointwise,
                        binary<ScalarOp::CopySign>};

const BinaryOp logaddexp{"logaddexp(Tensor self, Tensor other) -> Tensor", Elementwise | Promote,
                         [](const Tensor& x, const Tensor& y) {
                           check_inexact(x);
                           if (is_complex(x.dtype())) {
                             const Tensor is_first = real_part(x) >= real_part(y);
                             return where(is_first, x, y) +
                                    log1p(exp(where(is_first, y - x, x - y)));
                           }
                           // Equal infinities have no difference to take.
                           const Tensor gap = where(x == y, 0, abs(x - y));
                           return maximum(x, y) + log1p(exp(-gap));
                         }};

const BinaryOp xlogy{
    {"xlogy.Tensor(Tensor self, Tensor other) -> Tensor",
     "xlogy.Scalar_Other(Tensor self, Scalar other) -> Tensor",
     "xlogy.Scalar_Self(Scalar self, Tensor other) -> Tensor"},
    FloatPointwise | RoundNumbers,
    [](const Tensor& x, const Tensor& y) { return where((x == 0) & ~isnan(y), 0, x * log(y)); }};

const UnaryOp abs{"abs(Tensor self) -> Tensor", Pointwise | ExactOut, [](const Tensor& x) {
                    check_not_bool(x);
                    if (is_complex(x.dtype())) return hypot(real_part(x), imag_part(x));
                    return is_unsigned(x.dtype()) ? x : unary<ScalarOp::Abs>(x);
                  }};

const UnaryOp sign{"sign(Tensor self) -> Tensor", Pointwise | ExactOut, [](const Tensor& x) {
                     const Tensor positive = cast_to(x > 0, x.dtype());
                     return is_unsigned(x.dtype()) ? positive : where(x < 0, -1, positive);
                   }};

const UnaryOp sgn{"sgn(Tensor self) -> Tensor", Pointwise | ExactOut, [](const Tensor& x) {
                    return is_complex(x.dtype()) ? where(x == 0, 0, x / abs(x)) : sign(x);
                  }};

const UnaryOp floor{"floor(Tensor self) -> Tensor", Pointwise | ExactOut, rounded<ScalarOp::Floor>};
const UnaryOp ceil{"ceil(Tensor self) -> Tensor", Pointwise | ExactOut, rounded<ScalarOp::Ceil>};
const UnaryOp trunc{"trunc(Tensor self) -> Tensor", Pointwise | ExactOut, rounded<ScalarOp::Trunc>};
const UnaryOp round{"round(Tensor self) -> Tensor", Pointwise | ExactOut, rounded<ScalarOp::Round>};

const UnaryOp frac{"frac(Tensor self) -> Tensor", Pointwise | ExactOut, [](const Tensor& x) {
                     check_floating(x);
                     return x - trunc(x);
                   }};

const UnaryOp square{"square(Tensor self) -> Tensor", Pointwise,
                     [](const Tensor& x) { return pow(x, 2); }};

const BinaryOp pow{{"pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor",
                    "pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor",
                    "pow.Scalar(Scalar self, Tensor exponent) -> Tensor"},
                   Elementwise,
                   promoted_power};

}  // namespace wick
