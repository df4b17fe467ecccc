// The polynomials are minimax fits on the intervals named, highest power first.
#include "wick/ir/kernel_math.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "wick/ir/philox.h"

namespace wick::kir {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// ln 2 in two parts, of which the first times any exponent is exact.
constexpr double ln2_high = 0.693359375;
constexpr double ln2_low = std::numbers::ln2 - ln2_high;

Value like(Value x, double number) { return x.builder->constant(number, x.dtype); }
Value unary(ScalarOp op, Value x) { return x.builder->call(op, {x}); }
Value with_sign_of(Value sign, Value magnitude) {
  return sign.builder->call(ScalarOp::CopySign, {magnitude, sign});
}

/// These let a NaN through.
Value at_most(Value x, double limit) { return select(like(x, limit) < x, like(x, limit), x); }
Value at_least(Value x, double limit) { return select(x < like(x, limit), like(x, limit), x); }

Value polynomial(Value x, std::initializer_list<double> coefficients) {
  Value sum = like(x, *coefficients.begin());
  for (const auto* next = coefficients.begin() + 1; next != coefficients.end(); ++next)
    sum = fma(sum, x, like(x, *next));
  return sum;
}

Value less_multiple_of_ln2(Value x, Value n) {
  return fma(n, like(x, -ln2_low), fma(n, like(x, -ln2_high), x));
}

/// (exp(r) - 1 - r) / r^2 for |r| <= ln 2 / 2
Value exp_tail(Value r) {
  return polynomial(r, {0.00138825155, 0.00836653821, 0.0416672006, 0.166665435, 0.49999997});
}

Value exp(Value x) {
  const Value bounded = at_least(at_most(x, 89), -104);
  const Value n = unary(ScalarOp::Round, bounded * like(x, std::numbers::log2e));
  const Value r = less_multiple_of_ln2(bounded, n);
  const Value one = like(x, 1);
  // Scaling a zero is quick, whereas some processors stall on a result that underflows.
  return x.builder->scale(
      select(x < like(x, -104), like(x, 0), fma(fma(exp_tail(r), r, one), r, one)), n);
}

/// The whole number nearest to x times `unit`, which must lie in [-127, 128], and 2 to its power.
/// At those ends the power is 0 and infinity.
struct Power {
  Value exponent;
  Value value;
};

Power nearest_power_of_two(Value x, double unit) {
  // Adding this rounds to a whole number, and leaves its biased exponent in the lowest bits.
  const Value rounder = like(x, 0x1.8p23 + 127);
  const Value rounded = fma(x, like(x, unit), rounder);
  const Value bits = bitcast(rounded, DType::UInt32);
  return {rounded - rounder, bitcast(bits << like(bits, 23), x.dtype)};
}

/// 2 to the power of x times `unit`, which must lie in [-127, 127]. Below -126.5 it is 0.
Value bounded_power_of_two(Value x, double unit) {
  const auto [n, power] = nearest_power_of_two(x, unit);
  return power *
         polynomial(fma(x, like(x, unit), unary(ScalarOp::Neg, n)),
                    {0.00132647273, 0.00967151299, 0.0555073358, 0.240222424, 0.693147004, 1});
}

/// For x within 88 of 0.
Value bounded_expm1(Value x) {
  const auto [n, power] = nearest_power_of_two(x, std::numbers::log2e);
  const Value r = less_multiple_of_ln2(x, n);
  return fma(power, fma(exp_tail(r), r * r, r), power - like(x, 1));
}

Value expm1(Value x) {
  Builder& builder = *x.builder;
  const Value small = with_sign_of(x, bounded_expm1(at_least(at_most(x, 88), -20)));
  const Value result = builder.declare(small);
  const Value is_large = like(x, 88) < x;
  builder.rarely(is_large, [&] { builder.assign(result, select(is_large, exp(x), small)); });
  return builder.read(result);
}

Value logistic(Value x) {
  const Value one = like(x, 1);
  if (x.dtype != DType::Float32)
    return one / (one + x.builder->apply(ScalarOp::Exp, {unary(ScalarOp::Neg, x)}));
  const Value bounded = at_least(at_most(x, 88), -88.7);
  const auto [n, power] = nearest_power_of_two(bounded, -std::numbers::log2e);
  // exp(-r) for |r| <= ln 2 / 2.
  const Value r = fma(n, like(x, ln2_low), fma(n, like(x, ln2_high), bounded));
  const Value rest =
      polynomial(r, {-0.00829031478, 0.0418979308, -0.166676357, 0.499991502, -0.999999745, 1});
  return one / fma(power, rest, one);
}

Value tanh(Value x) {
  const Value magnitude = at_most(unary(ScalarOp::Abs, x), 10);
  const Value grown = bounded_expm1(magnitude + magnitude);
  return with_sign_of(x, grown / (grown + like(x, 2)));
}

/// `finite` where x is positive and finite.
Value or_edge_of_log(Value x, Value finite) {
  const Value not_positive = select(x == like(x, 0), like(x, -infinity),
                                    like(x, std::numeric_limits<double>::quiet_NaN()));
  return select(like(x, 0) < x, select(x < like(x, infinity), finite, x), not_positive);
}

Value log(Value x) {
  Builder& builder = *x.builder;
  const auto integer = [&](int64_t value) {
    return builder.constant(Element::from_int(value, DType::Int32));
  };
  const Value subnormal = x < like(x, 0x1p-126);
  // x = 2^e (1 + f), with 1 + f in [sqrt(1/2), sqrt(2))
  const Value sqrt_half = integer(0x3f3504f3);
  const Value shifted =
      bitcast(select(subnormal, x * like(x, 0x1p23), x), DType::Int32) - sqrt_half;
  const Value e =
      cast(shifted >> integer(23), x.dtype) - select(subnormal, like(x, 23), like(x, 0));
  const Value f = bitcast((shifted & integer(0x7fffff)) + sqrt_half, x.dtype) - like(x, 1);
  const Value tail = polynomial(f, {-0.0763220862, 0.127608299, -0.131606475, 0.14201887,
                                    -0.166233256, 0.200012207, -0.250008225, 0.333333313, -0.5});
  return or_edge_of_log(x, fma(e, like(x, ln2_high), fma(tail, f * f, e * like(x, ln2_low)) + f));
}

Value log1p(Value x) {
  const Value one = like(x, 1);
  const Value sum = one + x;
  // The second term is what rounding the sum lost.
  const Value plain = log(sum);
  const Value corrected = plain + (x - (sum - one)) / sum;
  return select(sum == one, x, select(unary(ScalarOp::Abs, plain) < like(x, 16), corrected, plain));
}

Value atan(Value x) {
  const Value magnitude = unary(ScalarOp::Abs, x);
  const Value is_large = like(x, 1) < magnitude;
  const Value t = select(is_large, like(x, 1) / magnitude, magnitude);
  // (atan(t) / t - 1) / t^2 in t^2 on [0, 1]
  const Value tail = polynomial(t * t, {0.00297454319, -0.0165809973, 0.0435532403, -0.0758055328,
                                        0.106789289, -0.142142063, 0.199941369, -0.33333167});
  const Value angle = fma(tail, t * t * t, t);
  return with_sign_of(x, select(is_large, like(x, std::numbers::pi / 2) - angle, angle));
}

// In float64 these are Taylor series. They also serve float32 functions that magnify an error.

constexpr double wide_ln2_high = 0x1.62e42feep-1;
constexpr double wide_ln2_low = 0x1.a39ef35793c76p-33;

Value wide_exp(Value given) {
  const Value x = at_least(at_most(given, 710), -746);
  const Value n = unary(ScalarOp::Round, x * like(x, std::numbers::log2e));
  const Value r = fma(n, like(x, -wide_ln2_low), fma(n, like(x, -wide_ln2_high), x));
  constexpr int degree = 13;
  double factorial = 1;
  for (int k = 2; k <= degree; ++k) factorial *= k;
  Value sum = like(x, 1 / factorial);
  for (int k = degree; k > 0; --k) sum = fma(sum, r, like(x, 1 / (factorial /= k)));
  // Two factors, since one power of two cannot reach the subnormals or overflow.
  const auto power_of_two = [&](Value exponent) {
    const Value bits = bitcast(exponent + like(x, 0x1.8p52 + 1023), DType::UInt64);
    return bitcast(bits << like(bits, 52), x.dtype);
  };
  const Value half = unary(ScalarOp::Floor, n * like(x, 0.5));
  return sum * power_of_two(half) * power_of_two(n - half);
}

Value wide_log(Value x) {
  const auto word = [&](uint64_t bits) {
    return x.builder->constant(Element::from_bits(bits, DType::UInt64));
  };
  const Value subnormal = x < like(x, 0x1p-1022);
  // x = 2^e (1 + f), with 1 + f in [sqrt(1/2), sqrt(2))
  constexpr auto sqrt_half = std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2);
  const Value shifted = bitcast(select(subnormal, x * like(x, 0x1p52), x), DType::UInt64) +
                        word(std::bit_cast<uint64_t>(1.0) - sqrt_half);
  const Value e = bitcast((shifted >> word(52)) | word(std::bit_cast<uint64_t>(0x1p52)), x.dtype) -
                  select(subnormal, like(x, 0x1p52 + 1023 + 52), like(x, 0x1p52 + 1023));
  const Value f =
      bitcast((shifted & word((1ULL << 52) - 1)) + word(sqrt_half), x.dtype) - like(x, 1);
  // log(1 + f) = 2 atanh(s) = 2 s + s tail, and 2 s = f - s f
  const Value s = f / (f + like(x, 2));
  Value tail = like(x, 0);
  for (int k = 21; k > 1; k -= 2) tail = (tail + like(x, 2.0 / k)) * (s * s);
  return or_edge_of_log(
      x, fma(e, like(x, wide_ln2_high), fma(s, tail - f, e * like(x, wide_ln2_low)) + f));
}

/// A float32 function by way of those two.
Value through_float64(ScalarOp op, Value narrow) {
  const Value x = cast(narrow, DType::Float64);
  if (op == ScalarOp::Log2) return wide_log(x) * like(x, std::numbers::log2e);
  if (op == ScalarOp::Log10) return wide_log(x) * like(x, std::numbers::log10e);
  if (op == ScalarOp::Exp2) return wide_exp(x * like(x, std::numbers::ln2));
  const Value half = wide_exp(x) * like(x, 0.5);
  if (op == ScalarOp::Cosh) return half + like(x, 0.25) / half;
  return select(unary(ScalarOp::Abs, x) < like(x, 0x1p-13), x, half - like(x, 0.25) / half);
}

/// Stirling's series, a few steps above a small argument. The zeros cancel, hence float64.
Value wide_lgamma(Value x) {
  using std::numbers::pi;
  const Value one = like(x, 1);
  const Value is_reflected = x < like(x, 0);
  const Value y = select(is_reflected, one - x, x);
  const Value is_small = y < like(x, 8);
  const Value z = select(is_small, y + like(x, 8), y);
  // y (y + 1) ... (y + 7), with the factors paired from both ends
  const Value t = y * (y + like(x, 7));
  const Value steps =
      select(is_small, t * (t + like(x, 6)) * ((t + like(x, 10)) * (t + like(x, 12))), one);
  // Gamma(x) Gamma(1 - x) = pi / sin(pi x), and this is |sin(pi x)| / pi.
  const Value r = unary(ScalarOp::Abs, x - unary(ScalarOp::Round, x));
  Value sine = one;
  for (int k = 18; k > 0; k -= 2) sine = fma(sine, r * r * like(x, -pi * pi / (k * (k + 1))), one);
  const Value inverse = one / z;
  const Value series = polynomial(
      inverse * inverse,
      {1.0 / 156, -691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12});
  const Value half = like(x, 0.5);
  const Value stirling =
      fma(z - half, wide_log(z) - one, fma(series, inverse, like(x, (std::log(2 * pi) - 1) / 2)));
  const Value value = stirling - wide_log(steps / select(is_reflected, sine * r, one));
  const Value finite = select((x == one) | (x == like(x, 2)), like(x, 0),
                              select(is_reflected, unary(ScalarOp::Neg, value), value));
  return select(unary(ScalarOp::Abs, x) == like(x, infinity), like(x, infinity), finite);
}

Value pow(Value base, Value exponent) {
  Builder& builder = *base.builder;
  const Value x = cast(base, DType::Float64);
  const Value y = cast(exponent, DType::Float64);
  const Value value = cast(wide_exp(y * wide_log(x)), base.dtype);
  // A negative base, and zero times infinity, have rules of their own.
  const Value is_special =
      (value != value) | (bitcast(base, DType::Int32) < builder.constant(0, DType::Int32));
  const Value result = builder.declare(value);
  builder.when(is_special, [&] {
    builder.assign(
        result, select(is_special, cast(builder.call(ScalarOp::Pow, {x, y}), base.dtype), value));
  });
  return builder.read(result);
}

Value erf(Value x) {
  // erf(x) / x - 1 in x^2 on [0, 1], and log2(erfc(x)) on [1, 4]
  const Value near = polynomial(x * x, {7.85385782e-05, -0.000801019254, 0.00518832775,
                                        -0.026853811, 0.112835854, -0.37612626, 0.128379166});
  const Value magnitude = at_most(unary(ScalarOp::Abs, x), 4);
  const Value one = like(x, 1);
  const Value far =
      one - bounded_power_of_two(
                polynomial(magnitude, {0.00026772698, -0.00424095988, 0.0314584374, -0.148651525,
                                       -0.920764983, -1.62597513, -0.000510304468}),
                1);
  return select(magnitude < one, fma(near, x, x), with_sign_of(x, far));
}

/// In float64, where the square of a float32 is exact.
Value wide_erfc(Value x) {
  const Value magnitude = at_most(unary(ScalarOp::Abs, x), 11);
  const Value t = like(x, 3) / (magnitude + like(x, 3));
  // erfc(x) exp(x^2) / t on [3/14, 1]
  const Value ratio = polynomial(
      t, {0.0547013183557, -0.286606638048, 0.522618132484, -0.423552250455, 0.38869551436,
          0.00613863252158, 0.189312105685, 0.172043230851, 0.1886102006, 0.188039750649});
  const Value tail = wide_exp(unary(ScalarOp::Neg, magnitude * magnitude)) * (ratio * t);
  return select(x < like(x, 0), like(x, 2) - tail, tail);
}

Value normal_cdf(Value x) {
  if (x.dtype != DType::Float32)
    return unary(ScalarOp::Erfc, x * like(x, -1 / std::numbers::sqrt2)) * like(x, 0.5);
  // log2 of the tail beyond |x| on [0, 6.5], weighted by the tail. It goes on falling from there.
  const Value exponent = polynomial(
      unary(ScalarOp::Abs, x), {-2.33494893e-06, 3.37378151e-05, -0.000161293836, -0.000191703555,
                                0.00712686498, -0.0525336117, -0.459198296, -1.151106, -1});
  const Value tail = bounded_power_of_two(at_least(exponent, -127), 1);
  return select(x < like(x, 0), tail, like(x, 1) - tail);
}

Value sine_or_cosine(ScalarOp op, Value x) {
  Builder& builder = *x.builder;
  const auto integer = [&](int64_t value) {
    return builder.constant(Element::from_int(value, DType::Int32));
  };
  // x = k pi/2 + r, in doubles. While k fits 24 bits its product with the high part is exact, so r
  // is accurate even where a processor does not fuse it with the sum.
  constexpr double half_pi_high = 0x1.921fb54p+0;
  constexpr double half_pi_low = 9.920935796805404e-10;
  const Value wide = cast(x, DType::Float64);
  const Value k = unary(ScalarOp::Round, wide * like(wide, 2 / std::numbers::pi));
  const Value r =
      cast(fma(k, like(k, -half_pi_low), fma(k, like(k, -half_pi_high), wide)), x.dtype);
  const Value square = r * r;
  const Value sine =
      fma(polynomial(square, {-0.000195172193, 0.008332178, -0.166666552}), square * r, r);
  const Value cosine = polynomial(square, {2.43903505e-05, -0.00138867623, 0.0416666232, -0.5, 1});
  const Value quadrant = cast(k, DType::Int32) + integer(op == ScalarOp::Cos ? 1 : 0);
  const Value magnitude = select((quadrant & integer(1)) == integer(0), sine, cosine);
  Value value =
      select((quadrant & integer(2)) == integer(0), magnitude, unary(ScalarOp::Neg, magnitude));
  if (op == ScalarOp::Sin) value = select(x == like(x, 0), x, value);

  const Value result = builder.declare(value);
  const Value huge = like(x, 0x1p24) < unary(ScalarOp::Abs, x);
  builder.when(huge, [&] { builder.assign(result, select(huge, unary(op, x), value)); });
  return builder.read(result);
}

Value philox(const std::vector<Value>& operands) {
  Builder& builder = *operands[0].builder;
  const auto word = [&](size_t i) { return bitcast(operands[i], DType::UInt64); };
  const auto constant = [&](uint64_t bits) {
    return builder.constant(Element::from_bits(bits, DType::UInt64));
  };
  return bitcast(ir::philox::generate(word(0), word(1), word(2), constant), DType::Int64);
}

}  // namespace

Value softmax_weight(Value x) {
  return bounded_power_of_two(at_least(x, -88), std::numbers::log2e);
}

std::optional<Value> expand(ScalarOp op, const std::vector<Value>& operands) {
  if (op == ScalarOp::Philox) return philox(operands);
  const Value x = operands[0];
  if (op == ScalarOp::NormalCdf) return normal_cdf(x);
  if (op == ScalarOp::Logistic) return logistic(x);
  if (x.dtype == DType::Float64 && op == ScalarOp::Exp) return wide_exp(x);
  if (x.dtype == DType::Float64 && op == ScalarOp::Log) return wide_log(x);
  if (x.dtype != DType::Float32) return std::nullopt;
  switch (op) {
    case ScalarOp::Exp: return exp(x);
    case ScalarOp::Expm1: return expm1(x);
    case ScalarOp::Tanh: return tanh(x);
    case ScalarOp::Log: return log(x);
    case ScalarOp::Log1p: return log1p(x);
    case ScalarOp::Atan: return atan(x);
    case ScalarOp::Pow: return pow(x, operands[1]);
    case ScalarOp::Exp2:
    case ScalarOp::Log2:
    case ScalarOp::Log10:
    case ScalarOp::Sinh:
    case ScalarOp::Cosh: return cast(through_float64(op, x), x.dtype);
    case ScalarOp::Lgamma: return cast(wide_lgamma(cast(x, DType::Float64)), x.dtype);
    case ScalarOp::Erf: return erf(x);
    case ScalarOp::Erfc: return cast(wide_erfc(cast(x, DType::Float64)), x.dtype);
    case ScalarOp::Sin:
    case ScalarOp::Cos: return sine_or_cosine(op, x);
    default: return std::nullopt;
  }
}

}  // namespace wick::kir
