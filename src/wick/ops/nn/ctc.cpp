// Connectionist temporal classification.
#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/nn/reduction.h"
#include "wick/ops/padding.h"
#include "wick/ops/scans.h"
#include "wick/ops/shape/lookup.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/tensor/control_flow.h"

namespace wick {
namespace {

/// The logarithm of each sequence's probability, summed over its alignments, and those of each
/// state at each time. A state is a position in the labels with a blank put before, between and
/// after them.
TensorPair align(const Tensor& log_probs, const Tensor& labels, const Tensor& steps,
                 const Tensor& lengths, int64_t blank) {
  const Tensor spaced = flatten(constant_pad_nd(unsqueeze(labels, 2), {1, 0}, blank), 1);
  const Tensor states = constant_pad_nd(spaced, {0, 1}, blank);
  const auto earlier = [](const Tensor& x, int64_t by, const Scalar& outside) {
    return constant_pad_nd(x, {by, -by}, outside);
  };
  const Tensor may_skip = (states != blank) & (states != earlier(states, 2, blank));
  const Tensor start = expand(
      where(positions_along(states.sizes(), 1) == 0, constant(0, log_probs.dtype()), -infinity),
      states.sizes());
  const Tensors scores =
      prim::loop(log_probs.size(0), {start}, [&](const Sym& time, const Tensors& carried) {
        const Tensor& before = carried[0];
        const Tensor skipping = where(may_skip, earlier(before, 2, -infinity), -infinity);
        const Tensor after = logaddexp(logaddexp(before, earlier(before, 1, -infinity)), skipping) +
                             gather(select(log_probs, 0, time), 1, states);
        return Tensors{where(unsqueeze(steps > time, 1), after, before), after};
      });
  const Tensor ends = unsqueeze(2 * lengths, 1);
  const Tensor total =
      logaddexp(gather(scores[0], 1, ends), gather(earlier(scores[0], 1, -infinity), 1, ends));
  return {flatten(total), transpose(scores[1], 0, 1)};
}

/// Each sequence's loss, and the scores of the states. `longest` bounds the lengths, if it is
/// known.
TensorPair losses_of(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                     const Tensor& target_lengths, int64_t blank, std::optional<Sym> longest) {
  check_floating(log_probs, "log_probs");
  check_rank(log_probs, 3, "log_probs");
  require(blank >= 0 && blank < log_probs.size(2), "expected blank to be a class, but got {}",
          blank);
  const Shape batch{log_probs.size(1)};
  const Tensor steps = reshape(as_positions(input_lengths), batch);
  const Tensor lengths = reshape(as_positions(target_lengths), batch);
  require_all((steps >= 0) & (steps <= log_probs.size(0)),
              "expected input_lengths that log_probs covers");

  // Targets are rows, or lie one after another.
  const bool in_rows = targets.dim() == 2;
  if (!in_rows) check_rank(targets, 1, "targets");
  require_all((lengths >= 0) & (lengths <= targets.size(-1)),
              "expected target_lengths that targets covers");
  if (!longest)
    longest = targets.device() == Device::Meta ? targets.size(-1) : item(amax(lengths)).to_sym();
  const Tensor starts =
      in_rows ? positions_along(batch, 0) * targets.size(1) : cumsum(lengths, 0) - lengths;
  const Tensor places = positions_along({*longest}, 0);
  const Tensor is_label = places < unsqueeze(lengths, 1);
  const Tensor listed =
      index(flatten(as_positions(targets)), {where(is_label, unsqueeze(starts, 1) + places, 0)});
  const auto [scores, states] =
      align(log_probs, where(is_label, listed, blank), steps, lengths, blank);
  return {-scores, states};
}

/// A tensor, or a list of numbers.
Tensor lengths_of(const Argument& given) {
  return given.get_if<Tensor>() != nullptr ? given.to<Tensor>() : stack(given.to<Tensors>());
}

const Op ctc_loss{
    {"ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor "
     "target_lengths, int blank=0, int reduction=Mean, bool zero_infinity=False) -> Tensor",
     "ctc_loss.IntList(Tensor log_probs, Tensor targets, int[] input_lengths, int[] "
     "target_lengths, int blank=0, int reduction=Mean, bool zero_infinity=False) -> Tensor"},
    AutocastWide,
    [](const Tensor& input, const Tensor& targets, const Argument& steps, const Argument& given,
       int64_t blank, int64_t reduction, bool zero_infinity) {
      const Tensor lengths = flatten(lengths_of(given));
      Tensor losses = std::get<0>(losses_of(
          widen(input.dim() == 2 ? unsqueeze(input, 1) : input), targets, lengths_of(steps),
          lengths, blank, targets.dim() == 2 ? std::optional(targets.size(1)) : std::nullopt));
      if (zero_infinity) losses = where(isposinf(losses), 0, losses);
      if (reduction == loss::Mean) losses = losses / maximum(lengths, 1);
      return cast_to(loss::reduced(input.dim() == 2 ? view(losses, {}) : losses, reduction),
                     input.dtype());
    }};

const Op ctc_forward{
    {"_ctc_loss(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int "
     "blank=0, bool zero_infinity=False) -> (Tensor, Tensor)",
     "_ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor "
     "target_lengths, int blank=0, bool zero_infinity=False) -> (Tensor, Tensor)"},
    AutocastWide,
    [](const Tensor& log_probs, const Tensor& targets, const Argument& steps,
       const Argument& lengths, int64_t blank, bool /*zero_infinity*/) {
      std::optional<Sym> longest;
      if (lengths.get_if<Tensor>() == nullptr) {
        for (const Sym& length : lengths.to<Shape>()) longest = larger(longest.value_or(0), length);
      }
      return losses_of(log_probs, targets, lengths_of(steps), lengths_of(lengths), blank, longest);
    }};

/// ATen's is the gradient of the logits, as if `log_probs` came from a softmax.
const Op ctc_backward{
    {"_ctc_loss_backward(Tensor grad, Tensor log_probs, Tensor targets, int[] input_lengths, int[] "
     "target_lengths, Tensor neg_log_likelihood, Tensor log_alpha, int blank, bool "
     "zero_infinity=False) -> Tensor",
     "_ctc_loss_backward.Tensor(Tensor grad, Tensor log_probs, Tensor targets, Tensor "
     "input_lengths, Tensor target_lengths, Tensor neg_log_likelihood, Tensor log_alpha, int "
     "blank, bool zero_infinity=False) -> Tensor"},
    Plain,
    [](const Tensor& gradient, const Tensor& log_probs, const Tensor& targets,
       const Argument& given, const Argument& lengths, const Tensor& losses, const Tensor& states,
       int64_t blank, bool zero_infinity) {
      check_rank(states, 3, "log_alpha");
      const Tensor steps = lengths_of(given);
      const Tensor derived = autodiff::pull_back(gradient, log_probs, [&](const Tensor& x) {
        return std::get<0>(
            losses_of(x, targets, steps, lengths_of(lengths), blank, states.size(2) / 2));
      });
      Tensor counts = positions_along(log_probs.sizes(), 0) < view(steps, {-1, 1});
      if (zero_infinity) counts = counts & ~unsqueeze(isposinf(losses), 1);
      return where(counts, derived + exp(log_probs) * unsqueeze(gradient, 1), 0);
    }};

}  // namespace
}  // namespace wick
