#include "wick/ops/random.h"

#include <cmath>
#include <numbers>

#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

Tensor draw_bits(const Shape& sizes, const OptionalGenerator& generator) {
  require_valid_sizes(sizes);
  return prim::random_bits(sizes, generator);
}

/// The bits in a significand, the leading one included.
int precision(DType floating) {
  if (is_half(floating)) return floating == DType::Float16 ? 11 : 8;
  return floating == DType::Float32 ? 24 : 53;
}

/// A multiple of 2^-count in [0, 1), computed in the type that `dtype` computes in.
Tensor fraction(const Tensor& bits, int count, DType dtype) {
  const Tensor whole = bits & ((int64_t{1} << count) - 1);
  // Vector units convert 32-bit integers faster.
  const Tensor narrowed = count < 32 ? cast_to(whole, DType::Int32) : whole;
  return cast_to(narrowed, compute_type(dtype)) * std::ldexp(1.0, -count);
}

/// Uniform in [0, 1), and exact in `dtype`, so that rounding to it cannot give 1.
Tensor draw_unit(const Shape& sizes, DType dtype, const OptionalGenerator& generator) {
  return fraction(draw_bits(sizes, generator), precision(dtype), dtype);
}

/// Uniform in (0, 1). Near 0 it is finer than `draw_unit`, which lengthens a logarithm's tail.
Tensor draw_open_unit(const Shape& sizes, DType dtype, const OptionalGenerator& generator) {
  const int count = dtype == DType::Float64 ? 62 : 31;
  const Tensor centred =
      fraction(draw_bits(sizes, generator), count, dtype) + std::ldexp(0.5, -count);
  return minimum(centred, 1 - std::ldexp(1.0, -precision(compute_type(dtype))));
}

void check_probability(double p) {
  check(p >= 0 && p <= 1, "expected a probability from 0 to 1, but got {}", p);
}

Tensor draw_integers(const Sym& low, const Sym& high, const Shape& sizes, DType dtype) {
  require(low < high, "expected low {} to be less than high {}", low, high);
  const Tensor span = cast_to(constant(high, DType::Int64) - low, DType::UInt64);
  const Tensor offsets = fmod(cast_to(draw_bits(sizes, {}), DType::UInt64), span);
  return cast_to(cast_to(offsets, DType::Int64) + low, dtype);
}

const FactoryOp<const Sym&, const Shape&> randint_from_zero{
    {factory_schema("randint(SymInt high, SymInt[] size, *")},
    Plain,
    [](const Sym& high, const Shape& sizes, const auto&... options) {
      return randint(0, high, sizes, options...);
    }};

const FormatFactoryOp<const Tensor&> rand_like{
    {format_factory_schema("rand_like(Tensor self, *")},
    KeepOrder,
    [](const Tensor& x, const auto&... options) { return uniform(empty_like(x, options...)); }};

const FormatFactoryOp<const Tensor&> randn_like{
    {format_factory_schema("randn_like(Tensor self, *")},
    KeepOrder,
    [](const Tensor& x, const auto&... options) { return normal(empty_like(x, options...)); }};

const decltype(normal) normal_in_place{
    "normal_(Tensor(a!) self, float mean=0.0, float std=1.0, *, Generator? generator=None) -> "
    "Tensor(a!)",
    Mutates, [](const Tensor& x, double centre, double spread, const OptionalGenerator& generator) {
      return store_result(x, normal(x, centre, spread, generator));
    }};

const decltype(bernoulli) bernoulli_in_place{
    {"bernoulli_.Tensor(Tensor(a!) self, Tensor p, *, Generator? generator=None) -> Tensor(a!)",
     "bernoulli_.float(Tensor(a!) self, float p=0.5, *, Generator? generator=None) -> Tensor(a!)"},
    Mutates,
    [](const Tensor& x, const Tensor& p, const OptionalGenerator& generator) {
      return store_result(x, bernoulli(x, p, generator));
    }};

const Op bernoulli_of_self{
    "bernoulli(Tensor self, *, Generator? generator=None) -> Tensor", Plain,
    [](const Tensor& p, const OptionalGenerator& generator) { return bernoulli(p, p, generator); }};

const Op native_dropout{"native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)",
                        Elementwise, [](const Tensor& x, double p, std::optional<bool> train) {
                          check_probability(p);
                          if (!train.value_or(true))
                            return TensorPair{x, ones_like(x, DType::Bool)};
                          check_floating(x);
                          const Tensor kept = bernoulli(empty_like(x, DType::Bool), 1 - p);
                          return TensorPair{x * kept * (p == 1 ? 0 : 1 / (1 - p)), kept};
                        }};

const Op dropout_in_place{"dropout_(Tensor(a!) self, float p, bool train) -> Tensor(a!)", View,
                          [](const Tensor& x, double p, bool train) {
                            const Tensor y = dropout(x, p, train);
                            return train ? copy_(x, y) : x;
                          }};

const Op feature_dropout{"feature_dropout(Tensor input, float p, bool train) -> Tensor", View,
                         [](const Tensor& x, double p, bool train) {
                           check_probability(p);
                           if (!train || p == 0) return x;
                           check_least_rank(x, 2);
                           const Tensor gains =
                               ones(sublist(x.sizes(), 0, 2), x.dtype(), {}, x.device());
                           return x * append_dims(dropout(gains, p, true), x.dim() - 2);
                         }};

}  // namespace

const decltype(rand) rand{
    {factory_schema("rand(SymInt[] size, *")},
    Plain,
    [](const Shape& sizes, const auto&... options) { return uniform(empty(sizes, options...)); }};

const decltype(randn) randn{
    {factory_schema("randn(SymInt[] size, *")},
    Plain,
    [](const Shape& sizes, const auto&... options) { return normal(empty(sizes, options...)); }};

const decltype(randint) randint{
    {factory_schema("randint.low(SymInt low, SymInt high, SymInt[] size, *")},
    Plain,
    [](const Sym& low, const Sym& high, const Shape& sizes, const auto&... options) {
      return draw_integers(low, high, sizes, TensorOptions(options...).dtype_or(DType::Int64));
    }};

const decltype(exponential) exponential{
    "exponential(Tensor self, float lambd=1.0, *, Generator? generator=None) -> Tensor",
    Elementwise | InPlace, [](const Tensor& x, double rate, const OptionalGenerator& generator) {
      check_floating(x);
      check(rate > 0, "expected a positive rate, but got {}", rate);
      const Tensor sample = log(draw_open_unit(x.sizes(), x.dtype(), generator)) * (-1 / rate);
      const double smallest = Element::from_bits(1, x.dtype()).to_double();
      return cast_to(clamp(sample, smallest, largest_finite(x.dtype())), x.dtype());
    }};

const decltype(uniform) uniform{
    "uniform(Tensor self, float from=0.0, float to=1.0, *, Generator? generator=None) -> Tensor",
    Elementwise | InPlace,
    [](const Tensor& x, double low, double high, const OptionalGenerator& generator) {
      check_floating(x);
      check(low <= high, "expected from {} to be at most to {}", low, high);
      const Tensor y =
          cast_to(draw_unit(x.sizes(), x.dtype(), generator) * (high - low) + low, x.dtype());
      // Rounding may reach the upper end, which is excluded.
      return where(y == high, low, y);
    }};

const decltype(normal) normal{
    "normal_functional(Tensor self, float mean=0.0, float std=1.0, *, Generator? generator=None) "
    "-> Tensor",
    Elementwise,
    [](const Tensor& x, double centre, double spread, const OptionalGenerator& generator) {
      check_floating(x);
      check(spread >= 0, "expected std to be at least 0, but got {}", spread);
      // The Box-Muller transform.
      const Tensor radius = sqrt(-2 * log(draw_open_unit(x.sizes(), x.dtype(), generator)));
      const Tensor angle = 2 * std::numbers::pi * draw_unit(x.sizes(), radius.dtype(), generator);
      return cast_to(radius * cos(angle) * spread + centre, x.dtype());
    }};

const decltype(bernoulli) bernoulli{
    {"bernoulli.Tensor(Tensor self, Tensor p, *, Generator? generator=None) -> Tensor",
     "bernoulli.p(Tensor self, float p, *, Generator? generator=None) -> Tensor"},
    KeepOrder,
    [](const Tensor& x, const Tensor& p, const OptionalGenerator& generator) {
      if (p.is_number()) {
        check_probability(p.storage()->number->to_double());
      } else {
        check_floating(p, "p");
      }
      const DType dtype =
          p.dtype() == DType::Float64 && !p.is_number() ? p.dtype() : DType::Float32;
      const Tensor hits =
          draw_unit(x.sizes(), dtype, generator) < expand(cast_to(p, dtype), x.sizes());
      return ordered_like(cast_to(hits, x.dtype()), x);
    }};

const decltype(dropout) dropout{"dropout(Tensor input, float p, bool train) -> Tensor", View,
                                [](const Tensor& x, double p, bool train) {
                                  check_probability(p);
                                  return train && p > 0 ? std::get<0>(native_dropout(x, p, true))
                                                        : x;
                                }};

}  // namespace wick
