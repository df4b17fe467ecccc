#include "wick/ops/dropout.h"

#include <cmath>

#include "wick/ops/activations.h"
#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/random.h"
#include "wick/ops/support.h"

namespace wick {
namespace {

void check_share(double p) {
  check(p >= 0 && p <= 1, "expected a probability from 0 to 1, but got {}", p);
}

double gain(double p) { return p == 1 ? 0 : 1 / (1 - p); }

enum class Unit : uint8_t { Element, Channel };

Tensor draw_kept(const Tensor& x, double p, Unit unit) {
  check_inexact(x);
  if (unit == Unit::Element) return bernoulli(empty_like(x, DType::Bool), 1 - p);
  check_least_rank(x, 2);
  return append_dims(bernoulli(empty(sublist(x.sizes(), 0, 2), DType::Bool, {}, x.device()), 1 - p),
                     x.dim() - 2);
}

Tensor with_zeros(const Tensor& x, const Tensor& kept, double p) { return x * kept * gain(p); }

/// What is dropped takes the value that SELU tends to.
Tensor with_saturation(const Tensor& x, const Tensor& kept, double p) {
  constexpr double depth = 1.7580993408473766;
  const double scale = p == 1 ? 0 : 1 / std::sqrt((depth * depth * p + 1) * (1 - p));
  return (where(kept, x, -depth) + depth * p) * scale;
}

const Op native_dropout{"native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)",
                        Elementwise, [](const Tensor& x, double p, std::optional<bool> train) {
                          check_share(p);
                          if (!train.value_or(true))
                            return TensorPair{x, ones_like(x, DType::Bool)};
                          const Tensor kept = draw_kept(x, p, Unit::Element);
                          return TensorPair{with_zeros(x, kept, p), kept};
                        }};

const Op native_dropout_backward{
    "native_dropout_backward(Tensor grad_output, Tensor mask, float scale) -> Tensor",
    Elementwise | Promote, [](const Tensor& gradient, const Tensor& kept, double scale) {
      return gradient * kept * scale;
    }};

/// Registers the in-place form too.
template <Unit Of, auto Apply>
DropoutOp family(std::string_view name) {
  constexpr Traits traits = Of == Unit::Element ? View | PerElement : View;
  static constexpr auto drop = [](const Tensor& x, double p, bool train) {
    check_share(p);
    return train && p > 0 ? Apply(x, draw_kept(x, p, Of), p) : x;
  };
  const DropoutOp in_place{
      {fmt::format("{}_(Tensor(a!) self, float p, bool train) -> Tensor(a!)", name)},
      traits,
      [](const Tensor& x, double p, bool train) {
        const Tensor y = drop(x, p, train);
        return y.is_alias_of(x) ? x : copy_(x, y);
      }};
  return {{fmt::format("{}(Tensor input, float p, bool train) -> Tensor", name)}, traits, drop};
}

/// The result, and the slope that each element was given.
const Op rrelu_with_slopes{
    "rrelu_with_noise_functional(Tensor self, Tensor noise, Scalar lower=0.125, Scalar "
    "upper=0.3333333333333333, bool training=False, Generator? generator=None) -> (Tensor, Tensor "
    "noise_out)",
    PerElement,
    [](const Tensor& x, const Tensor& noise, double low, double high, bool training,
       const OptionalGenerator& generator) {
      check(low <= high, "expected lower {} to be at most upper {}", low, high);
      if (!training) return TensorPair{leaky_relu(x, (low + high) / 2), noise};
      const Tensor slopes = where(x > 0, 1, uniform(x, low, high, generator));
      return TensorPair{x * slopes, slopes};
    }};

const Op rrelu_backward{
    "rrelu_with_noise_backward(Tensor grad_output, Tensor self, Tensor noise, Scalar lower, Scalar "
    "upper, bool training, bool self_is_result) -> Tensor",
    Elementwise,
    [](const Tensor& gradient, const Tensor& x, const Tensor& slopes, double low, double high,
       bool training, bool /*is_result*/) {
      return training ? gradient * slopes : where(x > 0, gradient, gradient * ((low + high) / 2));
    }};

const Op rrelu{
    "rrelu(Tensor self, Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False, "
    "Generator? generator=None) -> Tensor",
    InPlace | PerElement,
    [](const Tensor& x, double low, double high, bool training,
       const OptionalGenerator& generator) {
      return std::get<0>(rrelu_with_slopes(x, x, low, high, training, generator));
    }};

}  // namespace

const DropoutOp dropout = family<Unit::Element, with_zeros>("dropout");
const DropoutOp feature_dropout = family<Unit::Channel, with_zeros>("feature_dropout");
const DropoutOp alpha_dropout = family<Unit::Element, with_saturation>("alpha_dropout");
const DropoutOp feature_alpha_dropout =
    family<Unit::Channel, with_saturation>("feature_alpha_dropout");

}  // namespace wick
