// Reverse-mode gradients inside a trace. They follow from the primitives, except where a definition
// gives a rule of its own.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "wick/tensor/tensor.h"

namespace wick::autodiff {

using Tensors = std::vector<Tensor>;

/// What a rule is asked: the gradient of the operand at `which`, given that of the result.
struct Backward {
  Tensor gradient;
  Tensor result;
  Tensors operands;
  size_t which;

  const Tensor& operator[](size_t operand) const { return operands[operand]; }
};

/// The answer may be broadcast, or in another dtype; an undefined tensor stands for zeros. A rule
/// outlives the definition, and so captures no tensor and nothing by reference.
using Rule = std::function<Tensor(const Backward&)>;

/// Whether a gradient may be taken of what this thread traces now.
bool is_recording();

/// The result, whose gradient reaches the operands by this rule and goes nowhere else.
Tensor with_gradient(const Tensor& result, const Tensors& operands, Rule rule);

/// The same elements, through which no gradient passes.
Tensor without_gradient(const Tensor& x);

/// One traced call of a function, of which gradients can be taken for as long as the trace is open.
class Tape {
 public:
  /// The function receives copies of the arguments.
  Tape(const Tensors& arguments, const std::function<Tensors(const Tensors&)>& function);

  const Tensors& results() const { return results_; }

  /// The gradient of each argument, from one for each result. An undefined tensor stands for zeros
  /// among the latter.
  Tensors pull_back(const Tensors& gradients) const;

 private:
  /// Nothing writes to the first two, whatever the function and its caller do.
  Tensors sources_;
  Tensors sinks_;
  Tensors results_;
};

/// The gradient of the one argument of a function with one result.
Tensor pull_back(const Tensor& gradient, const Tensor& x,
                 const std::function<Tensor(const Tensor&)>& function);

}  // namespace wick::autodiff
