// Calls of operators from Python: one overload, or the one of several that the arguments choose.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "wick/tensor/operator.h"

namespace wick::python {

namespace nb = nanobind;

/// Reserved in a list of arguments, which leaves room for the defaults that binding appends.
inline constexpr size_t usual_parameters = 4;

struct Arguments {
  Argument::List positional;
  Keywords keywords;
  /// The objects that they came from, where there are any: the first, and those with keywords.
  nb::handle first;
  nb::handle by_name;
};

Arguments to_arguments(const nb::args& args, const nb::kwargs& kwargs, nb::handle self = {});

/// Runs without the GIL. Several results come back as a tuple.
nb::object call(const Operator& overload, Arguments arguments);

/// The overloads that share a name.
struct Overloads {
  /// As a function: the first overload whose types match.
  nb::object call(Arguments arguments) const;
  /// Likewise, with the first argument wherever an overload has its parameter `self`.
  nb::object call_as_method(Arguments arguments) const;

  /// One line for each overload.
  std::string schemas() const;

  std::string name;
  std::vector<const Operator*> operators;
};

/// The position of the parameter `Tensor self`, if there is one.
std::optional<size_t> self_position(const Schema& schema);

}  // namespace wick::python
