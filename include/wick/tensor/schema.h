// An operator's signature, in ATen's notation.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "wick/tensor/argument.h"

#pragma GCC visibility push(default)

namespace wick {

/// Which arguments are of a type, worked out once so that calls compare no text.
struct Accepted {
  static Accepted by(std::string_view type);

  /// A bit for each kind of value: for the argument itself, and for the items of a list.
  uint16_t kinds = 0;
  uint16_t items = 0;
  /// The n of "int[n]", else 0.
  int64_t length = 0;
};

struct Parameter {
  std::string name;
  /// As written, without alias annotations: "Tensor?", "SymInt[2]".
  std::string type;
  std::optional<Argument> default_value;
  bool keyword_only = false;
  /// Whether the operator writes to it, as to a `Tensor(a!)`.
  bool is_written = false;
  Accepted accepted = Accepted::by(type);

  /// Whether the argument has exactly this type.
  bool takes(const Argument& argument) const;
};

using Keywords = std::vector<std::pair<std::string, Argument>>;

struct Schema {
  /// Reads "add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor". The namespace is
  /// `aten` unless the name starts with another, as in "mylib::warp".
  static Schema parse(std::string_view text);

  /// One argument for each parameter, with defaults filled in and `int[2]` given as one repeated.
  Argument::List bind(Argument::List positional, const Keywords& keywords = {}) const;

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

#pragma GCC visibility pop
