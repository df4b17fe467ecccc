// The polynomials are minimax fits on the intervals named, highest power first.
#include "wick/ir/kernel_math.h"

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

/// x = n ln 2 + r
struct Reduced {
  Value n;
  Value r;
};

Reduced reduce_by_ln2(Value x) {
  const Value n = unary(ScalarOp::Round, x * like(x, std::numbers::log2e));
  return {n, fma(n, like(x, -ln2_low), fma(n, like(x, -ln2_high), x))};
}

/// (exp(r) - 1 - r) / r^2 for |r| <= ln 2 / 2
Value exp_tail(Value r) {
  return polynomial(r, {0.00138825155, 0.00836653821, 0.0416672006, 0.166665435, 0.49999997});
}

Value exp(Value x) {
  const auto [n, r] = reduce_by_ln2(at_least(at_most(x, 89), -104));
  const Value one = like(x, 1);
  // Scaling a zero is quick, whereas some processors stall on a result that underflows.
  return x.builder->scale(
      select(x < like(x, -104), like(x, 0), fma(fma(exp_tail(r), r, one), r, one)), n);
}

/// 2 to the power of x times `unit`, which must lie in [-127, 127]. Below -126.5 it is 0.
Value bounded_power_of_two(Value x, double unit) {
  // Adding this rounds to a whole number, and leaves its biased exponent in the lowest bits.
  const Value rounder = like(x, 0x1.8p23 + 127);
  const Value rounded = fma(x, like(x, unit), rounder);
  const Value rest = fma(x, like(x, unit), rounder - rounded);
  const Value bits = bitcast(rounded, DType::UInt32);
  return bitcast(bits << like(bits, 23), x.dtype) *
         polynomial(rest,
                    {0.00132647273, 0.00967151299, 0.0555073358, 0.240222424, 0.693147004, 1});
}

/// For x that is at most 88.
Value bounded_expm1(Value x) {
  const auto [n, r] = reduce_by_ln2(x);
  const Value power = x.builder->scale(like(x, 1), n);
  return fma(power, fma(exp_tail(r), r * r, r), power - like(x, 1));
}

Value expm1(Value x) {
  const Value small = with_sign_of(x, bounded_expm1(at_least(at_most(x, 20), -20)));
  return select(like(x, 20) < x, exp(x), small);
}

Value tanh(Value x) {
  const Value magnitude = at_most(unary(ScalarOp::Abs, x), 10);
  const Value grown = bounded_expm1(magnitude + magnitude);
  return with_sign_of(x, grown / (grown + like(x, 2)));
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
  const Value finite = fma(e, like(x, ln2_high), fma(tail, f * f, e * like(x, ln2_low)) + f);
  const Value not_positive = select(x == like(x, 0), like(x, -infinity),
                                    like(x, std::numeric_limits<double>::quiet_NaN()));
  return select(like(x, 0) < x, select(x < like(x, infinity), finite, x), not_positive);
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
  // x = k pi/2 + r, in doubles, which keeps r accurate while k fits 30 bits.
  const Value wide = cast(x, DType::Float64);
  const Value k = unary(ScalarOp::Round, wide * like(wide, 2 / std::numbers::pi));
  const Value r =
      cast(fma(k, like(k, -6.123233995736766e-17), fma(k, like(k, -std::numbers::pi / 2), wide)),
           x.dtype);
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
  const Value huge = like(x, 0x1p30) < unary(ScalarOp::Abs, x);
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
  if (x.dtype != DType::Float32) return std::nullopt;
  switch (op) {
    case ScalarOp::Exp: return exp(x);
    case ScalarOp::Expm1: return expm1(x);
    case ScalarOp::Tanh: return tanh(x);
    case ScalarOp::Log: return log(x);
    case ScalarOp::Erf: return erf(x);
    case ScalarOp::Sin:
    case ScalarOp::Cos: return sine_or_cosine(op, x);
    default: return std::nullopt;
  }
}

}  // namespace wick::kir
