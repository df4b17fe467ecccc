#include "wick/ops/activations.h"

#include <cmath>
#include <numbers>

#include "wick/ops/comparison.h"
#include "wick/ops/complex.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

Tensor logistic(const Tensor& x) {
  return is_complex(x.dtype()) ? 1 / (1 + exp(-x)) : prim::map(ScalarOp::Logistic, {x});
}

constexpr Traits no_in_place = Elementwise | Promote;

/// A function of the rows along `dim`, which receives them with each row's maximum.
using RowFunction = Tensor (*)(const Tensor& x, const Tensor& peak, const Ints& dims);

template <RowFunction Function>
Tensor over_rows(const Tensor& input, int64_t dim, std::optional<DType> dtype) {
  const Tensor converted = cast_to(input, dtype.value_or(input.dtype()));
  check_floating(converted);
  const Tensor x = widen(converted);
  const Ints dims = wrap_dims({dim}, x.dim());
  return cast_to(Function(x, reduce_over(ScalarOp::Max, x, dims), dims), converted.dtype());
}

template <RowFunction Function>
Tensor over_rows_to_float(const Tensor& x, int64_t dim, bool half_to_float) {
  return over_rows<Function>(x, dim, half_to_float ? DType::Float32 : x.dtype());
}

Tensor softmax_gradient(const Tensor& gradient, const Tensor& y, const Ints& dims) {
  return y * (gradient - reduce_over(ScalarOp::Add, gradient * y, dims));
}

Tensor log_softmax_gradient(const Tensor& gradient, const Tensor& y, const Ints& dims) {
  return gradient - exp(y) * reduce_over(ScalarOp::Add, gradient, dims);
}

template <RowFunction Gradient>
Tensor with_row_gradient(const Tensor& y, const Tensor& x, const Ints& dims) {
  return with_gradient(y, {x},
                       [dims](const Backward& b) { return Gradient(b.gradient, b.result, dims); });
}

template <RowFunction Gradient>
Tensor row_backward(const Tensor& gradient, const Tensor& y, int64_t dim, DType /*input_dtype*/) {
  require_sizes(gradient, y.sizes(), "grad_output");
  return Gradient(gradient, y, wrap_dims({dim}, y.dim()));
}

Tensor probabilities(const Tensor& x, const Tensor& peak, const Ints& dims) {
  const Tensor weights = exp(x - peak);
  return with_row_gradient<softmax_gradient>(
      weights * (1 / reduce_over(ScalarOp::Add, weights, dims)), x, dims);
}

Tensor safe_probabilities(const Tensor& x, const Tensor& peak, const Ints& dims) {
  return with_row_gradient<softmax_gradient>(where(isneginf(peak), 0, probabilities(x, peak, dims)),
                                             x, dims);
}

Tensor log_probabilities(const Tensor& x, const Tensor& peak, const Ints& dims) {
  const Tensor shifted = x - peak;
  return with_row_gradient<log_softmax_gradient>(
      shifted - log(reduce_over(ScalarOp::Add, exp(shifted), dims)), x, dims);
}

using CoreSoftmaxOp = Op<Tensor(const Tensor&, int64_t, bool)>;

const CoreSoftmaxOp core_softmax{"_softmax(Tensor self, int dim, bool half_to_float) -> Tensor",
                                 Plain, over_rows_to_float<probabilities>};
const CoreSoftmaxOp core_log_softmax{
    "_log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor", Plain,
    over_rows_to_float<log_probabilities>};

using RowBackwardOp = Op<decltype(row_backward<softmax_gradient>)>;

const RowBackwardOp softmax_backward{
    "_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> "
    "Tensor",
    Promote, row_backward<softmax_gradient>};

const RowBackwardOp log_softmax_backward{
    "_log_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType "
    "input_dtype) -> Tensor",
    Promote, row_backward<log_softmax_gradient>};

// These may take the forward's result in place of its input.

const BinaryOp sigmoid_backward{
    "sigmoid_backward(Tensor grad_output, Tensor output) -> Tensor", no_in_place,
    [](const Tensor& gradient, const Tensor& y) { return gradient * conj((1 - y) * y); }};

const BinaryOp tanh_backward{
    "tanh_backward(Tensor grad_output, Tensor output) -> Tensor", no_in_place,
    [](const Tensor& gradient, const Tensor& y) { return gradient * conj(1 - y * y); }};

const Op elu_backward{
    "elu_backward(Tensor grad_output, Scalar alpha, Scalar scale, Scalar input_scale, bool "
    "is_result, Tensor self_or_result) -> Tensor",
    no_in_place,
    [](const Tensor& gradient, const Scalar& alpha, const Scalar& scale, const Scalar& input_scale,
       bool is_result, const Tensor& x) {
      if (is_result)
        return gradient * where(x <= 0,
                                times(x + times(constant(alpha, x.dtype()), scale), input_scale),
                                scale);
      return autodiff::pull_back(
          gradient, x, [&](const Tensor& t) { return elu(t, alpha, scale, input_scale); });
    }};

const Op threshold_backward{
    "threshold_backward(Tensor grad_output, Tensor self, Scalar threshold) -> Tensor", no_in_place,
    [](const Tensor& gradient, const Tensor& x, const Scalar& limit) {
      return where(x <= limit, 0, gradient);
    }};

const Op celu{"celu(Tensor self, Scalar alpha=1.0) -> Tensor", Pointwise,
              [](const Tensor& x, const Scalar& alpha) {
                check(!alpha.is(0), "alpha cannot be 0");
                return elu(x, alpha, 1, SymFloat(1.0) / alpha.to_sym_float());
              }};

const Op threshold{"threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor", Pointwise,
                   [](const Tensor& x, const Scalar& limit, const Scalar& value) {
                     return where(x <= constant(limit, x.dtype()), constant(value, x.dtype()), x);
                   }};

// These three do not widen a half type first, since ATen rounds their limits to it.

const Op hardshrink{"hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor", Elementwise,
                    [](const Tensor& x, const Scalar& lambda) {
                      check_floating(x);
                      return where(abs(x) <= lambda, 0, x);
                    }};

const Op softshrink{"softshrink(Tensor self, Scalar lambd=0.5) -> Tensor", Elementwise,
                    [](const Tensor& x, double lambda) {
                      check_floating(x);
                      check(lambda >= 0, "expected lambd to be at least 0, but got {}", lambda);
                      return flat_at_zero(x - clamp(x, -lambda, lambda));
                    }};

const Op logit{"logit(Tensor self, float? eps=None) -> Tensor", Elementwise | InPlace,
               [](const Tensor& x, std::optional<double> eps) {
                 const DType dtype = x.dtype() <= DType::Int64 ? DType::Float32 : x.dtype();
                 Tensor p = cast_to(x, dtype);
                 if (eps && *eps >= 0) {
                   const Tensor low = constant(*eps, dtype);
                   p = where(p < low, low, minimum(p, 1 - low));
                 }
                 p = widen(p);
                 return cast_to(log(p / (1 - p)), dtype);
               }};

const Op prelu_kernel{"_prelu_kernel(Tensor self, Tensor weight) -> Tensor", no_in_place,
                      [](const Tensor& x, const Tensor& slope) {
                        check_floating(x);
                        return where(x > 0, x, x * slope);
                      }};

const Op prelu_backward{
    "_prelu_kernel_backward(Tensor grad_output, Tensor self, Tensor weight) -> (Tensor, Tensor)",
    no_in_place, [](const Tensor& gradient, const Tensor& x, const Tensor& slope) {
      const auto forward = [](const Tensors& t) { return Tensors{prelu_kernel(t[0], t[1])}; };
      return autodiff::Tape(broadcast_tensors({x, slope}), forward).pull_back({gradient});
    }};

const Op log_sigmoid_forward{
    "log_sigmoid_forward(Tensor self) -> (Tensor output, Tensor buffer)", Plain,
    [](const Tensor& x) { return TensorPair{log_sigmoid(x), exp(-abs(x))}; }};

}  // namespace

const UnaryOp relu{"relu(Tensor self) -> Tensor", Pointwise, [](const Tensor& x) {
                     check_not_bool(x);
                     return with_gradient(maximum(x, 0), {x}, [](const Backward& b) {
                       return threshold_backward(b.gradient, b.result, 0);
                     });
                   }};

const UnaryOp relu6{"relu6(Tensor self) -> Tensor", Pointwise,
                    [](const Tensor& x) { return hardtanh(x, 0, 6); }};

const UnaryOp sigmoid{"sigmoid(Tensor self) -> Tensor", FloatPointwise, [](const Tensor& x) {
                        return with_gradient(logistic(x), {x}, [](const Backward& b) {
                          return sigmoid_backward(b.gradient, b.result);
                        });
                      }};

const UnaryOp log_sigmoid{"log_sigmoid(Tensor self) -> Tensor", Promote, [](const Tensor& x) {
                            check_floating(x);
                            return minimum(x, 0) - log1p(exp(-abs(x)));
                          }};

const UnaryOp silu{"silu(Tensor self) -> Tensor", Pointwise, [](const Tensor& x) {
                     check_inexact(x);
                     return with_slope(x * logistic(x), x, [](const Tensor& t, const Tensor&) {
                       const Tensor gate = sigmoid(t);
                       return gate * (1 + t * (1 - gate));
                     });
                   }};

const UnaryOp mish{"mish(Tensor self) -> Tensor", Pointwise,
                   [](const Tensor& x) { return x * tanh(softplus(x)); }};

const UnaryOp selu{"selu(Tensor self) -> Tensor", Pointwise,
                   [](const Tensor& x) { return elu(x, 1.6732632423543772, 1.0507009873554805); }};

const UnaryOp hardsigmoid{"hardsigmoid(Tensor self) -> Tensor", Pointwise, [](const Tensor& x) {
                            check_floating(x);
                            return relu6(x + 3) / 6;
                          }};

const UnaryOp hardswish{"hardswish(Tensor self) -> Tensor", Pointwise, [](const Tensor& x) {
                          check_floating(x);
                          return x * relu6(x + 3) / 6;
                        }};

const decltype(gelu) gelu{
    "gelu(Tensor self, *, str approximate=\"none\") -> Tensor", Pointwise,
    [](const Tensor& x, const std::string& approximate) {
      using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
      check_floating(x);
      if (approximate == "none") return x * prim::map(ScalarOp::NormalCdf, {x});
      check(approximate == "tanh", "expected approximate to be 'none' or 'tanh', but got '{}'",
            approximate);
      return 0.5 * x * (1 + tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * pow(x, 3))));
    }};

const decltype(elu) elu{
    "elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor", Pointwise,
    [](const Tensor& x, const Scalar& alpha, const Scalar& scale, const Scalar& input_scale) {
      check_floating(x);
      return times(where(x <= 0, times(expm1(times(x, input_scale)), alpha), x), scale);
    }};

const decltype(leaky_relu) leaky_relu{
    "leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor", Pointwise,
    [](const Tensor& x, const Scalar& slope) { return prelu_kernel(x, slope); }};

const decltype(hardtanh) hardtanh{
    "hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor", Pointwise,
    [](const Tensor& x, const Scalar& low, const Scalar& high) {
      check_not_bool(x);
      if (is_unsigned(x.dtype())) {
        require(low.to_sym() >= 0 && high.to_sym() >= 0,
                "expected no negative limit for {}, but got {} and {}", x.dtype(), low, high);
      }
      const Tensors operands{x, constant(low, x.dtype()), constant(high, x.dtype())};
      return with_gradient(clamp(x, operands[1], operands[2]), operands, [](const Backward& b) {
        return where((b[0] <= b[1]) | (b[0] >= b[2]), 0, b.gradient);
      });
    }};

const decltype(softplus) softplus{
    "softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor", no_in_place,
    [](const Tensor& x, const Scalar& beta, const Scalar& limit) {
      check_floating(x);
      const Tensor scaled = times(x, beta);
      const Tensor smooth = log1p(exp(scaled));
      return where(scaled > limit, x, beta.is(1) ? smooth : smooth / beta);
    }};

const decltype(prelu) prelu{"prelu(Tensor self, Tensor weight) -> Tensor",
                            KeepOrder | AutocastNarrow, [](const Tensor& x, const Tensor& weight) {
                              check_dtype(weight, x.dtype(), "weight");
                              if (weight.dim() <= 1 && weight.numel().is(1))
                                return prelu_kernel(x, view(weight, {}));
                              check_least_rank(x, 2);
                              require_sizes(weight, {x.size(1)}, "weight");
                              return prelu_kernel(x, append_dims(weight, x.dim() - 2));
                            }};

const decltype(glu) glu{"glu(Tensor self, int dim=-1) -> Tensor", Promote | KeepOrder,
                        [](const Tensor& x, int64_t dim) {
                          check_floating(x);
                          check_least_rank(x, 1);
                          const Sym& size = x.size(dim);
                          require(size % 2 == 0, "expected an even size to halve, but got {}",
                                  size);
                          const Sym half = size / 2;
                          return narrow(x, dim, 0, half) * sigmoid(narrow(x, dim, half, half));
                        }};

const SoftmaxOp softmax{"softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor",
                        Plain, over_rows<probabilities>};
const SoftmaxOp log_softmax{
    "log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", Plain,
    over_rows<log_probabilities>};
const SoftmaxOp safe_softmax{
    "_safe_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", Plain,
    over_rows<safe_probabilities>};

}  // namespace wick
