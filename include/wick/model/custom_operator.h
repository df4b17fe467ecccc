// Operators of your own. An archive that names one loads once it is defined.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "wick/tensor/argument.h"

#pragma GCC visibility push(default)

namespace wick {

/// Takes one argument for each parameter of the schema, with the defaults filled in. Returns the
/// result, a list of several, or None.
using OperatorFunction = std::function<Argument(const Argument::List& arguments)>;

struct ResultType {
  DType dtype;
  /// -1 stands for a size that only the function can tell.
  Shape sizes;
};

/// Gives the type of each tensor that an operator returns. It sees the arguments while they are
/// traced: tensors have no elements, and sizes may be symbolic.
using ShapeRule = std::function<std::vector<ResultType>(const Argument::List& arguments)>;

/// Defines an operator as a composition of others. It is traced, and fuses with what surrounds it.
/// The schema is PyTorch's, with its namespace: "mylib::warp(Tensor x, float k=1) -> Tensor".
/// A definition lasts until the process ends, and a name can be defined only once.
void define_operator(std::string_view schema, OperatorFunction composition);

/// Defines an operator by a function that runs at each call, on contiguous copies of the tensors.
/// It may be called from several threads at once, and not at all if nothing needs what it gives.
void define_operator(std::string_view schema, OperatorFunction function, ShapeRule shape_rule);

}  // namespace wick

#pragma GCC visibility pop
