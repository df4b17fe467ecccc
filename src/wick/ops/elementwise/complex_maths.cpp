#include "wick/ops/elementwise/complex_maths.h"

#include <numbers>

#include "wick/ops/complex.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"

namespace wick {
namespace {

Tensor times_i(const Tensor& z) { return complex(-imag(z), real(z)); }
Tensor over_i(const Tensor& z) { return complex(imag(z), -real(z)); }

/// `x + z` for a real `x`, which keeps the sign of a zero imaginary part: it picks the branch.
Tensor shifted(const Tensor& z, double x) { return complex(real(z) + x, imag(z)); }

/// A product in which an exact zero wins over an overflow in the other factor.
Tensor times_or_zero(const Tensor& large, const Tensor& small) {
  return where(small == 0, small, large * small);
}

Tensor square_root(const Tensor& a, const Tensor& b) {
  const Tensor major = sqrt(0.5 * abs(a) + 0.5 * hypot(a, b));
  const Tensor minor = where(major == 0, 0, where(isinf(b), infinity, abs(b) / (2 * major)));
  return complex(where(a >= 0, major, minor), copysign(where(a >= 0, minor, major), b));
}

/// Kahan's formulas, from the square roots of `1 - z` and `1 + z`.
Tensor inverse_sine_or_cosine(ScalarOp function, const Tensor& z) {
  const Tensor below = sqrt(shifted(-z, 1));
  const Tensor above = sqrt(shifted(z, 1));
  const Tensor height = asinh(imag(conj(below) * above));
  if (function == ScalarOp::Asin) return complex(atan2(real(z), real(below * above)), height);
  return complex(2 * atan2(real(below), real(above)), -height);
}

}  // namespace

Tensor complex_function(ScalarOp function, const Tensor& z) {
  using enum ScalarOp;
  using std::numbers::ln10, std::numbers::ln2;
  const Tensor a = real(z);
  const Tensor b = imag(z);
  switch (function) {
    case Sqrt: return square_root(a, b);
    case Exp: return complex(exp(a) * cos(b), times_or_zero(exp(a), sin(b)));
    case Exp2: return exp(scaled(z, ln2));
    case Expm1: return complex(expm1(a) * cos(b) - 2 * square(sin(0.5 * b)), imag(exp(z)));
    case Log: return complex(log(hypot(a, b)), atan2(b, a));
    case Log2: return scaled(log(z), 1 / ln2);
    case Log10: return scaled(log(z), 1 / ln10);
    case Log1p: {
      const Tensor plain = log(shifted(z, 1));
      return complex(where(abs(z) < 0.5, 0.5 * log1p(a * (2 + a) + b * b), real(plain)),
                     imag(plain));
    }
    case Sinh: return complex(sinh(a) * cos(b), times_or_zero(cosh(a), sin(b)));
    case Cosh: return complex(cosh(a) * cos(b), times_or_zero(sinh(a), sin(b)));
    case Tanh: {
      const Tensor denominator = 1 + square(tanh(a) * tan(b));
      return complex(tanh(a) * (1 + square(tan(b))) / denominator,
                     tan(b) / square(cosh(a)) / denominator);
    }
    case Sin: return over_i(sinh(times_i(z)));
    case Cos: return cosh(times_i(z));
    case Tan: return over_i(tanh(times_i(z)));
    case Asin:
    case Acos: return inverse_sine_or_cosine(function, z);
    case Atan: return over_i(atanh(times_i(z)));
    case Asinh: return over_i(asin(times_i(z)));
    case Acosh: return complex(abs(imag(acos(z))), copysign(real(acos(z)), b));
    case Atanh: return scaled(log1p(z) - log1p(-z), 0.5);
    default: fail("expected real numbers, but got {}", z.dtype());
  }
}

Tensor complex_power(const Tensor& base, const Tensor& exponent) {
  // The exponential magnifies the logarithm's rounding error.
  const Tensor y =
      exp(log(cast_to(base, DType::Complex128)) * cast_to(exponent, DType::Complex128));
  return where(exponent == 0, 1,
               where((base == 0) & (real(exponent) > 0), 0, cast_to(y, base.dtype())));
}

}  // namespace wick
