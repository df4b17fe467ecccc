// Python objects to and from the values that operators and models take and return.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "wick/model/value.h"

namespace wick::python {

namespace nb = nanobind;

/// None, a tensor or array, a number, a string, a dtype or a generator; otherwise nothing.
std::optional<Argument> to_leaf(nb::handle object);

/// A leaf, or a list or tuple of arguments.
Argument to_argument(nb::handle object);

/// A leaf, or values in a sequence, a mapping, a named tuple, a dataclass or a registered class.
Value to_value(nb::handle object);

nb::object to_python(const Argument& argument);
nb::object to_python(const Value& value);

/// An instance of the one named tuple class with this name and these fields.
nb::object named_tuple(std::string_view name, const nb::tuple& fields, const nb::tuple& items);

/// The tuple of each item's conversion.
template <class Range, class Convert>
nb::tuple to_tuple(const Range& items, const Convert& convert) {
  nb::tuple_builder builder(std::size(items));
  for (const auto& item : items) builder.put(convert(item));
  return builder.commit();
}

}  // namespace wick::python
