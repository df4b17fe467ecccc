// Gradients of functions of tensors. What is differentiated by is a tensor, or vectors, tuples,
// pairs and maps of tensors, such as a model's parameters; its gradient has the same form.
//
// Each call traces the function anew. For a training loop, compile the whole step.
#pragma once

#include <functional>
#include <utility>

#include "wick/tensor/argument.h"

#pragma GCC visibility push(default)

namespace wick {
namespace detail {

using Differentiable = std::function<Argument(const Argument&)>;

/// The result and the gradient of its first tensor, which has one element.
std::pair<Argument, Argument> value_and_grad(const Differentiable& function,
                                             const Argument& primal);
std::pair<Argument, Differentiable> vjp(const Differentiable& function, const Argument& primal);

template <class Result, class First, class... Rest>
auto value_and_grad(std::function<Result(First, Rest...)> function) {
  using Primal = std::decay_t<First>;
  return std::function([function = std::move(function)](const Primal& primal, Rest... rest) {
    const auto [value, gradient] = value_and_grad(
        [&](const Argument& x) { return Argument(function(x.to<Primal>(), rest...)); }, primal);
    return std::pair{value.template to<Result>(), gradient.template to<Primal>()};
  });
}

template <class Value, class Primal, class... Parameters>
auto grad(std::function<std::pair<Value, Primal>(Parameters...)> both) {
  return std::function(
      [both = std::move(both)](Parameters... arguments) { return both(arguments...).second; });
}

}  // namespace detail

/// A function with the same parameters that returns the pair of `function`'s result and its
/// gradient by the first argument. The result is a tensor of one element, or a tuple that begins
/// with one.
template <class Function>
auto value_and_grad(Function function) {
  return detail::value_and_grad(std::function(std::move(function)));
}

/// Likewise, for the gradient alone.
template <class Function>
auto grad(Function function) {
  return detail::grad(value_and_grad(std::move(function)));
}

/// The result of `function(primal)`, and a function from a gradient of that result to the gradient
/// of `primal`.
template <class Function, class Primal>
auto vjp(const Function& function, const Primal& primal) {
  using Result = std::invoke_result_t<Function, Primal>;
  const auto [value, boxed] =
      detail::vjp([&](const Argument& x) { return Argument(function(x.to<Primal>())); }, primal);
  return std::pair{value.template to<Result>(),
                   std::function([pull_back = boxed](const Result& gradient) {
                     return pull_back(gradient).template to<Primal>();
                   })};
}

}  // namespace wick

#pragma GCC visibility pop
