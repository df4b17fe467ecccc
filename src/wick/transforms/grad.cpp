#include "wick/transforms/grad.h"

#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/support.h"
#include "wick/transforms/jagged.h"

namespace wick::detail {
namespace {

/// The tensors among the leaves, with its values for a nested one.
Tensors dense_leaves(const Argument& tree) {
  Tensors tensors;
  collect_tensors(tree, tensors);
  for (Tensor& x : tensors) x = is_nested(x) ? jagged(x).values : x;
  return tensors;
}

/// The tree with other tensors in the place of those.
Argument with_leaves(const Argument& tree, const Tensors& dense) {
  auto next = dense.begin();
  return map_leaves(tree, [&](const Argument& leaf) -> Argument {
    const auto* x = leaf.get_if<Tensor>();
    if (x == nullptr) return leaf;
    return is_nested(*x) ? jagged(*x).with(*next++) : *next++;
  });
}

/// A call of a function in the open trace.
class Recording {
 public:
  Recording(const Differentiable& function, Argument primal)
      : primal_(std::move(primal)), tape_(dense_leaves(primal_), [&](const Tensors& copies) {
          return dense_leaves(result = function(with_leaves(primal_, copies)));
        }) {
    map_leaves(primal_, [](const Argument& leaf) {
      check(leaf.get_if<Scalar>() == nullptr, "expected tensors to differentiate by, but got {}",
            leaf);
      return leaf;
    });
  }

  const Tensors& outputs() const { return tape_.results(); }
  Argument pull_back(const Tensors& gradients) const {
    return with_leaves(primal_, tape_.pull_back(gradients));
  }

  Argument result;

 private:
  Argument primal_;
  autodiff::Tape tape_;
};

Argument trace_value_and_grad(const Differentiable& function, const Argument& primal) {
  const Recording recording(function, primal);
  const Tensors& outputs = recording.outputs();
  check(!outputs.empty() && is_floating(outputs[0].dtype()) && known(outputs[0].numel() == 1),
        "expected the function to return a floating tensor of one element, but got {}",
        recording.result);
  Tensors gradients(outputs.size());
  gradients[0] = ones_like(outputs[0]);
  return Argument::List{recording.result, recording.pull_back(gradients)};
}

/// Holds the gradients to what `pull_back` was compiled for.
Tensors conformed(const Argument& given, const std::vector<prim::TensorType>& types) {
  Tensors gradients = dense_leaves(given);
  check(gradients.size() == types.size(), "expected a gradient for each of {} results, but got {}",
        types.size(), gradients.size());
  for (size_t i = 0; i < types.size(); ++i) {
    require_sizes(gradients[i], types[i].sizes, "the gradient");
    gradients[i] = contiguous(to(gradients[i], types[i].dtype));
  }
  return gradients;
}

}  // namespace

std::pair<Argument, Argument> value_and_grad(const Differentiable& function,
                                             const Argument& primal) {
  return within("grad",
                [&] {
                  if (Trace::active()) return trace_value_and_grad(function, primal);
                  Trace trace({.generic_kernels = true});
                  const Argument parts = taken_apart(trace_value_and_grad(function, primal));
                  return put_together(trace.compile(parts).run({}));
                })
      .to<std::pair<Argument, Argument>>();
}

std::pair<Argument, Differentiable> vjp(const Differentiable& function, const Argument& primal) {
  return within("vjp", [&]() -> std::pair<Argument, Differentiable> {
    if (Trace::active()) {
      const Recording recording(function, primal);
      return {recording.result, [recording](const Argument& gradients) {
                return recording.pull_back(dense_leaves(gradients));
              }};
    }
    Trace trace({.generic_kernels = true});
    const Recording recording(function, primal);
    Tensors gradients;
    for (const Tensor& y : recording.outputs())
      gradients.push_back(
          trace.input(y.dtype(), y.sizes(), contiguous_strides(y.sizes()), y.device()));
    const auto [parts, code] = trace.run_and_defer(taken_apart(recording.result),
                                                   taken_apart(recording.pull_back(gradients)));
    const Argument result = put_together(parts);
    std::vector<prim::TensorType> types;
    for (const Tensor& y : dense_leaves(result)) types.push_back({y.dtype(), y.sizes()});
    return {result, [backward = code, types](const Argument& given) {
              check<UnsupportedError>(
                  !Trace::active(),
                  "vjp: a pullback that was made outside a trace cannot be called inside one");
              return within("vjp",
                            [&] { return put_together(backward.run(conformed(given, types))); });
            }};
  });
}

}  // namespace wick::detail
