// The distributions that are sampled by rejection.
#include "wick/ops/conversion.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/random.h"
#include "wick/ops/reductions.h"
#include "wick/ops/special.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

constexpr DType f64 = DType::Float64;

/// In float64, with the sizes that the parameters broadcast to.
Tensor draw(std::string routine, const Tensors& parameters, const OptionalGenerator& generator) {
  Tensors inputs;
  for (const Tensor& parameter : broadcast_tensors(parameters)) {
    check_floating(parameter);
    inputs.push_back(without_gradient(cast_to(parameter, f64)));
  }
  const Shape sizes = inputs[0].sizes();
  return prim::host({std::move(routine)}, inserted(inputs, 0, prim::random_bits(sizes, generator)),
                    {{f64, sizes}})[0];
}

double least_normal(DType dtype) {
  return dtype == f64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
}

/// How a draw moves with the shape while its quantile stays: the slope of the distribution function
/// along the shape, by a central difference in the smaller tail, over the density.
const Op gamma_slope{"_standard_gamma_grad(Tensor self, Tensor output) -> Tensor", Plain,
                     [](const Tensor& shape, const Tensor& drawn) {
                       const Tensor a = cast_to(shape, f64);
                       const Tensor x = cast_to(drawn, f64);
                       const Tensor step = minimum(a, sqrt(a)) * 1e-5;
                       const Tensor fall = where(x < a, igamma(a - step, x) - igamma(a + step, x),
                                                 igammac(a + step, x) - igammac(a - step, x));
                       const Tensor density = exp((a - 1) * log(x) - x - lgamma(a));
                       return cast_to(where(x > 0, fall / (2 * step * density), 0), shape.dtype());
                     }};

/// In float64, and never 0.
Tensor draw_gamma(const Tensor& shape, const OptionalGenerator& generator) {
  const Tensor x = maximum(draw("gamma", {shape}, generator), least_normal(f64));
  return with_gradient(x, {cast_to(shape, f64)},
                       [](const Backward& b) { return b.gradient * gamma_slope(b[0], b.result); });
}

const Op standard_gamma{"_standard_gamma(Tensor self, Generator? generator=None) -> Tensor", Plain,
                        [](const Tensor& shape, const OptionalGenerator& generator) {
                          const Tensor x = draw_gamma(shape, generator);
                          return cast_to(maximum(x, least_normal(shape.dtype())), shape.dtype());
                        }};

const Op dirichlet{"_sample_dirichlet(Tensor self, Generator? generator=None) -> Tensor", Plain,
                   [](const Tensor& shape, const OptionalGenerator& generator) {
                     const Tensor x = draw_gamma(shape, generator);
                     const DType dtype = shape.dtype();
                     // Strictly inside the simplex, where the density's logarithm is finite.
                     return cast_to(clamp(x / sum(x, Ints{-1}, true), Tensor(least_normal(dtype)),
                                          Tensor(1 - epsilon_of(dtype) / 2)),
                                    dtype);
                   }};

const Op poisson{"poisson(Tensor self, Generator? generator=None) -> Tensor", Plain,
                 [](const Tensor& rate, const OptionalGenerator& generator) {
                   require_all(rate >= 0, "expected rates that are not negative");
                   return cast_to(draw("poisson", {rate}, generator), rate.dtype());
                 }};

const Op binomial{"binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor", Plain,
                  [](const Tensor& count, const Tensor& p, const OptionalGenerator& generator) {
                    check_dtype(p, count.dtype(), "prob");
                    return cast_to(draw("binomial", {count, p}, generator), count.dtype());
                  }};

}  // namespace
}  // namespace wick
