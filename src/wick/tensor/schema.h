// An operator's signature, in ATen's notation.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "wick/tensor/argument.h"

namespace wick {

struct Parameter {
  std::string name;
  /// As written, without alias annotations: "Tensor?", "SymInt[2]".
  std::string type;
  std::optional<Argument> default_value;
  bool keyword_only = false;
  /// Whether the operator writes to it, as to a `Tensor(a!)`.
  bool is_written = false;
};

using Keywords = std::vector<std::pair<std::string, Argument>>;

struct Schema {
  /// Reads "add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor". The namespace is
  /// `aten` unless the name starts with another, as in "mylib::warp".
  static Schema parse(std::string_view text);

  /// One argument for each parameter, with defaults filled in and `int[2]` given as one repeated.
  Argument::List bind(Argument::List positional, const Keywords& keywords = {}) const;

  /// Whether bound arguments have exactly the declared types, for choosing among overloads.
  bool matches(const Argument::List& arguments) const;

  /// The items of `returns`, such as "Tensor(a!) values".
  std::vector<std::string_view> results() const;

  /// "aten.add.Tensor" or "aten.relu.default", as an archive names it.
  std::string qualified_name() const;

  std::string space;
  std::string name;
  std::string overload;
  std::vector<Parameter> parameters;
  /// The text after the arrow.
  std::string returns;
};

std::string to_string(const Schema& schema);

}  // namespace wick
