#include "wick/ops/losses.h"

#include <numbers>

#include "wick/ops/activations.h"
#include "wick/ops/creation.h"
#include "wick/ops/distances.h"
#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/nn/reduction.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/scatter.h"
#include "wick/ops/shape/lookup.h"
#include "wick/ops/slicing.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

using enum loss::Reduction;
using loss::reduced;

constexpr Traits by_element = InheritOrder | Promote;

Tensor weighted(const Tensor& x, const OptionalTensor& weight) { return weight ? x * *weight : x; }

/// Quadratic up to `delta`, and then with that slope.
Tensor huber(const Tensor& x, const Tensor& target, double delta) {
  check_floating(x);
  const Tensor gap = abs(x - target);
  return where(gap < delta, 0.5 * gap * gap, delta * (gap - 0.5 * delta));
}

const Op huber_loss{
    "huber_loss(Tensor self, Tensor target, int reduction=Mean, float delta=1.0) -> Tensor",
    by_element | AutocastWide,
    [](const Tensor& x, const Tensor& target, int64_t reduction, double delta) {
      check(delta > 0, "expected a positive delta, but got {}", delta);
      return reduced(huber(x, target, delta), reduction);
    }};

const Op smooth_l1_loss{
    "smooth_l1_loss(Tensor self, Tensor target, int reduction=Mean, float beta=1.0) -> Tensor",
    by_element | AutocastWide,
    [](const Tensor& x, const Tensor& target, int64_t reduction, double beta) {
      check(beta >= 0, "expected beta to be at least 0, but got {}", beta);
      return beta == 0 ? l1_loss(x, target, reduction)
                       : reduced(huber(x, target, beta) / beta, reduction);
    }};

const Op soft_margin_loss{
    "soft_margin_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor",
    by_element | AutocastWide, [](const Tensor& x, const Tensor& target, int64_t reduction) {
      return reduced(-log_sigmoid(x * target), reduction);
    }};

const Op binary_cross_entropy{
    "binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean) -> "
    "Tensor",
    by_element | AutocastWide,
    [](const Tensor& p, const Tensor& target, const OptionalTensor& weight, int64_t reduction) {
      check_floating(p);
      require_all((p >= 0) & (p <= 1) & (target >= 0) & (target <= 1),
                  "expected inputs and targets from 0 to 1");
      // The floor keeps a certain mistake finite.
      const Tensor losses =
          (target - 1) * maximum(log1p(-p), -100) - target * maximum(log(p), -100);
      const Tensor bounded = with_gradient(losses, {p, target}, [](const Backward& b) {
        return b.gradient * (b.which == 0 ? (b[0] - b[1]) / maximum((1 - b[0]) * b[0], 1e-12)
                                          : log1p(-b[0]) - log(b[0]));
      });
      return reduced(weighted(bounded, weight), reduction);
    }};

const Op kl_div{
    "kl_div(Tensor self, Tensor target, int reduction=Mean, *, bool log_target=False) -> Tensor",
    by_element | AutocastWide,
    [](const Tensor& x, const Tensor& target, int64_t reduction, bool log_target) {
      check_floating(x);
      return reduced(log_target ? exp(target) * (target - x) : xlogy(target, target) - target * x,
                     reduction);
    }};

const Op poisson_nll_loss{
    "poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, int "
    "reduction) -> Tensor",
    by_element | ToFloat | AutocastWide,
    [](const Tensor& x, const Tensor& target, bool log_input, bool full, double eps,
       int64_t reduction) {
      const Tensor losses = log_input ? exp(x) - target * x : x - target * log(x + eps);
      const Tensor stirling =
          target * log(target) - target + 0.5 * log(2 * std::numbers::pi * target);
      return reduced(full ? losses + where(target <= 1, 0, stirling) : losses, reduction);
    }};

const Op hinge_embedding_loss{
    "hinge_embedding_loss(Tensor self, Tensor target, float margin=1.0, int reduction=Mean) -> "
    "Tensor",
    by_element | AutocastWide,
    [](const Tensor& x, const Tensor& target, double margin, int64_t reduction) {
      return reduced(where(target != 1, relu(margin - x), 0) + where(target != -1, x, 0),
                     reduction);
    }};

const Op margin_ranking_loss{
    "margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int "
    "reduction=Mean) -> Tensor",
    by_element | AutocastWide,
    [](const Tensor& first, const Tensor& second, const Tensor& target, double margin,
       int64_t reduction) {
      check_rank(second, first.dim(), "input2");
      check_rank(target, first.dim(), "target");
      return reduced(relu(margin - target * (first - second)), reduction);
    }};

const Op cosine_embedding_loss{
    "cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int "
    "reduction=Mean) -> Tensor",
    Promote | ToFloat | AutocastWide,
    [](const Tensor& a, const Tensor& b, const Tensor& target, double margin, int64_t reduction) {
      check(target.dim() <= 1, "expected a target of at most 1 dimension, but got sizes {}",
            target.sizes());
      check_rank(a, target.dim() + 1, "input1");
      check_rank(b, target.dim() + 1, "input2");
      const auto inner = [](const Tensor& x, const Tensor& y) { return sum(x * y, Ints{-1}); };
      const Tensor cosine = inner(a, b) / sqrt((inner(a, a) + 1e-12) * (inner(b, b) + 1e-12));
      return reduced(where(target == 1, 1 - cosine, where(target == -1, relu(cosine - margin), 0)),
                     reduction);
    }};

const Op triplet_margin_loss{
    "triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, float "
    "p=2, float eps=1e-06, bool swap=False, int reduction=Mean) -> Tensor",
    Promote | ToFloat | AutocastWide,
    [](const Tensor& anchor, const Tensor& positive, const Tensor& negative, double margin,
       double p, double eps, bool swap, int64_t reduction) {
      check_rank(positive, anchor.dim(), "positive");
      check_rank(negative, anchor.dim(), "negative");
      Tensor apart = pairwise_distance(anchor, negative, p, eps);
      if (swap) apart = minimum(apart, pairwise_distance(positive, negative, p, eps));
      return reduced(relu(margin + pairwise_distance(anchor, positive, p, eps) - apart), reduction);
    }};

/// Scores for each class, and perhaps a weight for each.
struct Scores {
  Scores(const Tensor& x, const OptionalTensor& weight)
      : values(widen(x)), dim(x.dim() > 1 ? 1 : 0) {
    check_floating(x);
    check_least_rank(x, 1);
    if (!weight) return;
    check_dtype(*weight, x.dtype(), "weight");
    require_sizes(*weight, {classes()}, "weight");
    weights = expand(append_dims(widen(*weight), x.dim() - 1 - dim), x.sizes());
  }

  const Sym& classes() const { return values.size(dim); }
  Tensor total(const Tensor& x) const { return sum(weighted(x, weights), Ints{dim}); }

  /// Each sample's element for its own class.
  Tensor pick(const Tensor& x, const Tensor& target) const {
    if (target.dtype() != DType::UInt8) check_dtype(target, DType::Int64, "target");
    require_sizes(target, erased(values.sizes(), dim), "target");
    return select(gather(x, dim, unsqueeze(cast_to(target, DType::Int64), dim)), dim, 0);
  }

  Tensor values;
  int64_t dim;
  OptionalTensor weights;
};

/// The loss and the total weight, from log-probabilities.
TensorPair class_loss(const Scores& scores, const Tensor& given, int64_t reduction,
                      const Sym& ignored, double smoothing) {
  const Tensor target = scores.values.dim() == 1 ? view(given, {}) : given;
  const Tensor counts = cast_to(target, DType::Int64) != ignored;
  const Tensor classes = where(counts, target, 0);
  const Tensor weight =
      scores.weights ? scores.pick(*scores.weights, classes) : constant(1, scores.values.dtype());
  Tensor gain = scores.pick(scores.values, classes) * weight;
  if (smoothing > 0)
    gain = (1 - smoothing) * gain + smoothing * scores.total(scores.values) / scores.classes();
  const Tensor total = sum(where(counts, weight, 0));
  return {reduced(where(counts, -gain, 0), reduction, total), total};
}

const Op nll_loss_forward{
    {"nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt "
     "ignore_index) -> (Tensor output, Tensor total_weight)",
     "nll_loss2d_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt "
     "ignore_index) -> (Tensor output, Tensor total_weight)"},
    Plain,
    [](const Tensor& x, const Tensor& target, const OptionalTensor& weight, int64_t reduction,
       const Sym& ignored) {
      const auto [loss, total] = class_loss(Scores(x, weight), target, reduction, ignored, 0);
      return TensorPair{cast_to(loss, x.dtype()),
                        cast_to(reduction == None && x.dim() > 1 ? 0 : total, x.dtype())};
    }};

/// [samples, classes], from that or from one sample.
Tensor as_samples(const Tensor& x) {
  check_floating(x);
  check(x.dim() <= 2, "expected at most 2 dimensions, but got sizes {}", x.sizes());
  const Tensor rows = x.dim() == 2 ? x : unsqueeze(with_a_dim(x), 0);
  require(rows.size(1) > 0, "expected at least 1 class, but got sizes {}", x.sizes());
  return rows;
}

const Op multi_margin_loss{
    "multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, Tensor? "
    "weight=None, int reduction=Mean) -> Tensor",
    AutocastWide,
    [](const Tensor& x, const Tensor& target, const Scalar& p, const Scalar& margin,
       const OptionalTensor& weight, int64_t reduction) {
      check(p.is(1) || p.is(2), "expected p to be 1 or 2, but got {}", p);
      const Scores scores(as_samples(x), weight ? with_a_dim(*weight) : weight);
      const Tensor classes = with_a_dim(target);
      const Tensor gaps =
          relu(margin - unsqueeze(scores.pick(scores.values, classes), 1) + scores.values);
      const Tensor is_own = positions_along(gaps.sizes(), 1) == unsqueeze(classes, 1);
      Tensor losses = mean(where(is_own, 0, pow(gaps, p)), Ints{1});
      if (weight) losses = losses * scores.pick(*scores.weights, classes);
      return cast_to(reduced(view(losses, target.sizes()), reduction), x.dtype());
    }};

const Op multilabel_margin_loss{
    "multilabel_margin_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor",
    AutocastWide, [](const Tensor& input, const Tensor& target, int64_t reduction) {
      const Tensor x = widen(as_samples(input));
      check_dtype(target, DType::Int64, "target");
      require_sizes(with_a_dim(target), with_a_dim(input).sizes(), "target");
      // A sample's list of classes ends at its first negative entry.
      const Tensor listed = reshape(target, x.sizes());
      const Tensor counts = cumsum(listed < 0, 1) == 0;
      const Tensor classes = where(counts, listed, 0);
      const Tensor is_other =
          scatter_add(zeros_like(classes), 1, classes, cast_to(counts, DType::Int64)) == 0;
      const Tensor gaps = relu(1 - unsqueeze(gather(x, 1, classes), 2) + unsqueeze(x, 1));
      const Tensor losses =
          sum(where(unsqueeze(counts, 2) & unsqueeze(is_other, 1), gaps, 0), Ints{1, 2}) /
          x.size(1);
      return cast_to(reduced(input.dim() == 2 ? losses : view(losses, {}), reduction),
                     input.dtype());
    }};

}  // namespace

const decltype(mse_loss) mse_loss{
    "mse_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor", by_element | AutocastWide,
    [](const Tensor& x, const Tensor& target, int64_t reduction) {
      check_floating(x);
      return reduced(square(x - target), reduction);
    }};

const decltype(l1_loss) l1_loss{"l1_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor",
                                by_element | AutocastWide,
                                [](const Tensor& x, const Tensor& target, int64_t reduction) {
                                  return reduced(abs(x - target), reduction);
                                }};

const decltype(binary_cross_entropy_with_logits) binary_cross_entropy_with_logits{
    "binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, Tensor? "
    "pos_weight=None, int reduction=Mean) -> Tensor",
    by_element | AutocastWide,
    [](const Tensor& x, const Tensor& target, const OptionalTensor& weight,
       const OptionalTensor& positive_weight, int64_t reduction) {
      const Tensor surprise =
          positive_weight ? log_sigmoid(x) * ((*positive_weight - 1) * target + 1) : log_sigmoid(x);
      return reduced(weighted((1 - target) * x - surprise, weight), reduction);
    }};

const decltype(nll_loss) nll_loss{
    {"nll_loss_nd(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt "
     "ignore_index=-100) -> Tensor",
     "nll_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt "
     "ignore_index=-100) -> Tensor",
     "nll_loss2d(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt "
     "ignore_index=-100) -> Tensor"},
    AutocastWide,
    [](const Tensor& x, const Tensor& target, const OptionalTensor& weight, int64_t reduction,
       const Sym& ignored) {
      return std::get<0>(nll_loss_forward(x, target, weight, reduction, ignored));
    }};

const decltype(cross_entropy_loss) cross_entropy_loss{
    "cross_entropy_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, "
    "SymInt ignore_index=-100, float label_smoothing=0.0) -> Tensor",
    AutocastWide,
    [](const Tensor& x, const Tensor& target, const OptionalTensor& weight, int64_t reduction,
       const Sym& ignored, double smoothing) {
      check(smoothing <= 1, "expected label_smoothing from 0 to 1, but got {}", smoothing);
      Scores scores(x, weight);
      scores.values = log_softmax(scores.values, scores.dim);
      if (!is_floating(target.dtype()))
        return cast_to(std::get<0>(class_loss(scores, target, reduction, ignored, smoothing)),
                       x.dtype());
      require_sizes(target, x.sizes(), "target");
      require(ignored < 0, "ignore_index needs a target of classes, not of probabilities");
      const Tensor wide = widen(target);
      const Tensor shares = smoothing > 0 ? wide * (1 - smoothing) +
                                                smoothing / constant(scores.classes(), wide.dtype())
                                          : wide;
      return cast_to(reduced(-scores.total(scores.values * shares), reduction),
                     promote_types(x.dtype(), target.dtype()));
    }};

}  // namespace wick
