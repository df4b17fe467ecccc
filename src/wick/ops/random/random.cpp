#include "wick/ops/random.h"

#include <cmath>
#include <numbers>

#include "wick/ops/creation.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reduce/ranking.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/slicing.h"
#include "wick/ops/sorting.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/ops/widest_float.h"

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

/// Both ends are included.
Tensor draw_integers(const Sym& low, const Sym& high, const Shape& sizes, DType dtype,
                     const OptionalGenerator& generator) {
  require(low <= high, "expected a range that is not empty, but got {} to {}", low, high);
  if (dtype < DType::Int64 && dtype != DType::UInt64) {
    require(low >= Element::lowest(dtype).to_int() && high <= Element::highest(dtype).to_int(),
            "{} does not hold all of {} to {}", dtype, low, high);
  }
  const Tensor bits = cast_to(draw_bits(sizes, generator), DType::UInt64);
  // The span of all 64 bits wraps around to 0.
  const Tensor span = cast_to(constant(high, DType::Int64) - low + 1, DType::UInt64);
  const Tensor offsets = where(span == 0, bits, fmod(bits, maximum(span, 1)));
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
    KeepOrder | PerElement,
    [](const Tensor& x, const auto&... options) { return uniform(empty_like(x, options...)); }};

const FormatFactoryOp<const Tensor&> randn_like{
    {format_factory_schema("randn_like(Tensor self, *")},
    KeepOrder | PerElement,
    [](const Tensor& x, const auto&... options) { return normal(empty_like(x, options...)); }};

const FormatFactoryOp<const Tensor&, const OptionalGenerator&> rand_like_with{
    {format_factory_schema("rand_like.generator(Tensor self, *, Generator? generator")},
    KeepOrder | PerElement,
    [](const Tensor& x, const OptionalGenerator& generator, const auto&... options) {
      return uniform(empty_like(x, options...), 0, 1, generator);
    }};

const FormatFactoryOp<const Tensor&, const OptionalGenerator&> randn_like_with{
    {format_factory_schema("randn_like.generator(Tensor self, *, Generator? generator")},
    KeepOrder | PerElement,
    [](const Tensor& x, const OptionalGenerator& generator, const auto&... options) {
      return normal(empty_like(x, options...), 0, 1, generator);
    }};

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

/// The greatest of the run of integers from 0 that a dtype holds exactly.
int64_t greatest_whole(DType dtype) {
  check(!is_complex(dtype), "does not support {} tensors", dtype);
  if (is_floating(dtype)) return int64_t{1} << precision(dtype);
  return dtype == DType::UInt64 ? std::numeric_limits<int64_t>::max()
                                : Element::highest(dtype).to_int();
}

const Op random_from{
    "random.from(Tensor self, int from, int? to, *, Generator? generator=None) -> Tensor",
    Elementwise | InPlace,
    [](const Tensor& x, const Sym& low, const std::optional<Sym>& high,
       const OptionalGenerator& generator) {
      return draw_integers(low, high ? *high - 1 : greatest_whole(x.dtype()), x.sizes(), x.dtype(),
                           generator);
    }};

const Op random_to{"random.to(Tensor self, int to, *, Generator? generator=None) -> Tensor",
                   Elementwise | InPlace,
                   [](const Tensor& x, const Sym& high, const OptionalGenerator& generator) {
                     return random_from(x, 0, high, generator);
                   }};

const Op random_whole{"random(Tensor self, *, Generator? generator=None) -> Tensor",
                      Elementwise | InPlace,
                      [](const Tensor& x, const OptionalGenerator& generator) {
                        return random_from(x, 0, {}, generator);
                      }};

const FormatFactoryOp<const Tensor&, const Sym&, const Sym&> randint_like{
    {format_factory_schema("randint_like.low_dtype(Tensor self, SymInt low, SymInt high, *")},
    KeepOrder | PerElement,
    [](const Tensor& x, const Sym& low, const Sym& high, const auto&... options) {
      return random_from(empty_like(x, options...), low, high);
    }};

const FormatFactoryOp<const Tensor&, const Sym&, const Sym&, const OptionalGenerator&>
    randint_like_with{
        {format_factory_schema("randint_like.low_generator_dtype(Tensor self, SymInt low, SymInt "
                               "high, *, Generator? generator")},
        KeepOrder | PerElement,
        [](const Tensor& x, const Sym& low, const Sym& high, const OptionalGenerator& generator,
           const auto&... options) {
          return random_from(empty_like(x, options...), low, high, generator);
        }};

const FormatFactoryOp<const Tensor&, const Sym&, const OptionalGenerator&> randint_like_below_with{
    {format_factory_schema(
        "randint_like.generator(Tensor self, SymInt high, *, Generator? generator")},
    KeepOrder | PerElement,
    [](const Tensor& x, const Sym& high, const auto&... rest) {
      return randint_like_with(x, 0, high, rest...);
    }};

const FormatFactoryOp<const Tensor&, const Tensor&> randint_like_below_tensor{
    {format_factory_schema("randint_like.Tensor(Tensor self, Tensor high, *")},
    KeepOrder,
    [](const Tensor& x, const Tensor& high, const auto&... options) {
      return randint_like(x, 0, prim::item(cast_to(high, DType::Int64)).to_sym(), options...);
    }};

const FormatFactoryOp<const Tensor&, const Sym&> randint_like_from_zero{
    {format_factory_schema("randint_like(Tensor self, SymInt high, *")},
    KeepOrder | PerElement,
    [](const Tensor& x, const Sym& high, const auto&... options) {
      return randint_like(x, 0, high, options...);
    }};

const FactoryOp<const Sym&, const Sym&, const Shape&, const OptionalGenerator&> randint_with{
    {factory_schema(
        "randint.low_generator(SymInt low, SymInt high, SymInt[] size, *, Generator? generator")},
    Plain,
    [](const Sym& low, const Sym& high, const Shape& sizes, const OptionalGenerator& generator,
       const auto&... options) {
      return draw_integers(low, high - 1, sizes, TensorOptions(options...).dtype_or(DType::Int64),
                           generator);
    }};

const FactoryOp<const Sym&, const Shape&, const OptionalGenerator&> randint_from_zero_with{
    {factory_schema("randint.generator(SymInt high, SymInt[] size, *, Generator? generator")},
    Plain,
    [](const Sym& high, const Shape& sizes, const OptionalGenerator& generator,
       const auto&... options) { return randint_with(0, high, sizes, generator, options...); }};

const FactoryOp<const Shape&, const OptionalGenerator&> rand_with{
    {factory_schema("rand.generator(SymInt[] size, *, Generator? generator")},
    Plain,
    [](const Shape& sizes, const OptionalGenerator& generator, const auto&... options) {
      return uniform(empty(sizes, options...), 0, 1, generator);
    }};

const FactoryOp<double, double, const Shape&, const OptionalGenerator&> normal_of_sizes{
    {factory_schema(
        "normal.float_float(float mean, float std, SymInt[] size, *, Generator? generator=None")},
    Plain,
    [](double centre, double spread, const Shape& sizes, const OptionalGenerator& generator,
       const auto&... options) {
      return normal(empty(sizes, options...), centre, spread, generator);
    }};

const FactoryOp<const Shape&, const OptionalGenerator&> randn_with{
    {factory_schema("randn.generator(SymInt[] size, *, Generator? generator")},
    Plain,
    [](const Shape& sizes, const OptionalGenerator& generator, const auto&... options) {
      return normal_of_sizes(0, 1, sizes, generator, options...);
    }};

const FactoryOp<const Sym&, const OptionalGenerator&> randperm_with{
    {factory_schema("randperm.generator(SymInt n, *, Generator? generator")},
    Plain,
    [](const Sym& count, const OptionalGenerator& generator, const auto&... options) {
      return cast_to(argsort(draw_bits({count}, generator)),
                     TensorOptions(options...).dtype_or(DType::Int64));
    }};

const Op normal_around{
    {"normal.Tensor_Tensor(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor",
     "normal.Tensor_float(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor",
     "normal.float_Tensor(float mean, Tensor std, *, Generator? generator=None) -> Tensor"},
    Promote,
    [](const Tensor& centre, const Tensor& spread, const OptionalGenerator& generator) {
      require_all(spread >= 0, "expected std to be at least 0");
      return centre + spread * normal(centre + spread, 0, 1, generator);
    }};

const Op log_normal{
    "log_normal(Tensor self, float mean=1, float std=2, *, Generator? generator=None) -> Tensor",
    Pointwise,
    [](const Tensor& x, double centre, double spread, const OptionalGenerator& generator) {
      check_floating(x);
      check(spread > 0, "expected a positive std, but got {}", spread);
      return exp(normal(x, centre, spread, generator));
    }};

const Op cauchy{
    "cauchy(Tensor self, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor",
    Pointwise,
    [](const Tensor& x, double centre, double spread, const OptionalGenerator& generator) {
      check_floating(x);
      check(spread > 0, "expected a positive sigma, but got {}", spread);
      return centre + spread * tan(std::numbers::pi *
                                   (draw_open_unit(x.sizes(), x.dtype(), generator) - 0.5));
    }};

const Op geometric{
    "geometric(Tensor self, float p, *, Generator? generator=None) -> Tensor",
    Elementwise | InPlace, [](const Tensor& x, double p, const OptionalGenerator& generator) {
      check(p > 0 && p < 1, "expected p between 0 and 1, but got {}", p);
      return cast_to(
          ceil(log(draw_open_unit(x.sizes(), widest_float(), generator)) / std::log1p(-p)),
          x.dtype());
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
      return randint_with(low, high, sizes, {}, options...);
    }};

const decltype(randperm) randperm{
    {factory_schema("randperm(SymInt n, *")}, Plain, [](const Sym& count, const auto&... options) {
      return randperm_with(count, {}, options...);
    }};

const decltype(multinomial) multinomial{
    "multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? "
    "generator=None) -> Tensor",
    Plain,
    [](const Tensor& input, const Sym& count, bool replacement,
       const OptionalGenerator& generator) {
      check_floating(input);
      check(input.dim() == 1 || input.dim() == 2, "expected 1 or 2 dimensions, but got sizes {}",
            input.sizes());
      require(count > 0 && input.size(-1) >= (replacement ? 1 : count),
              "cannot draw {} of {} classes", count, input.size(-1));
      const Tensor weights = widen(input);
      require_all(all((weights >= 0) & isfinite(weights), Ints{-1}) & any(weights > 0, Ints{-1}),
                  "expected finite weights that are not negative and not all 0");
      if (!replacement) {
        // A race of exponential clocks: the order in which they ring is a draw without replacement.
        return std::get<1>(topk(weights / exponential(weights, 1, generator), count));
      }
      const Tensor totals = cumsum(weights, -1, widest_float());
      const Tensor shares =
          draw_unit(replaced(weights.sizes(), input.dim() - 1, count), widest_float(), generator);
      return insertion_points(totals / slice(totals, -1, -1), shares, true);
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
      if (is_complex(x.dtype()))
        return as_complex(formatted(uniform(as_pairs(x), low, high, generator), false));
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
      if (is_complex(x.dtype()))
        return as_complex(
            formatted(normal(as_pairs(x), centre, spread / std::numbers::sqrt2, generator), false));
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
        require_all((p >= 0) & (p <= 1), "expected probabilities from 0 to 1");
      }
      const DType dtype =
          p.dtype() == DType::Float64 && !p.is_number() ? p.dtype() : DType::Float32;
      const Tensor hits =
          draw_unit(x.sizes(), dtype, generator) < expand(cast_to(p, dtype), x.sizes());
      return ordered_like(cast_to(hits, x.dtype()), x);
    }};

}  // namespace wick
