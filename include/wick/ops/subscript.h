// Python's subscripts: `at(x, {0, Slice{1}, ellipsis, mask})` is `x[0, 1:, ..., mask]`.
#pragma once

#include <variant>

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

struct Slice {
  std::optional<Sym> start;
  std::optional<Sym> stop;
  Sym step = 1;
};

/// Python's `None` and `...`.
inline constexpr struct NewAxis {
} new_axis;
inline constexpr struct Ellipsis {
} ellipsis;

/// One item between the brackets. A tensor is a mask, or holds positions.
struct Subscript {
  template <class T>
    requires std::convertible_to<T, Sym> && (!std::same_as<T, bool>)
  Subscript(const T& position) : item(Sym(position)) {}
  Subscript(Slice slice) : item(std::move(slice)) {}
  Subscript(NewAxis axis) : item(axis) {}
  Subscript(Ellipsis rest) : item(rest) {}
  Subscript(const std::same_as<Tensor> auto& tensor) : item(tensor) {}

  std::variant<Sym, Slice, NewAxis, Ellipsis, Tensor> item;
};

/// A view, unless a subscript is a mask or a tensor with dimensions.
Tensor at(const Tensor& x, const std::vector<Subscript>& subscripts);

/// Writes a number, or a tensor that broadcasts, to the elements that `at` would give.
void assign(const Tensor& x, const std::vector<Subscript>& subscripts, const Tensor& value);

}  // namespace wick

#pragma GCC visibility pop
