// A tensor as text, in PyTorch's notation.
#pragma once

#include <ostream>
#include <string>

#include "wick/tensor/tensor.h"

#pragma GCC visibility push(default)

namespace wick {

/// Floats have four decimals. Of more than 1000 elements, only those at the edges are shown.
std::string printed(const Tensor& tensor);

// Templates, since numbers convert to tensors.
std::string to_string(const std::same_as<Tensor> auto& tensor) { return printed(tensor); }
std::ostream& operator<<(std::ostream& stream, const std::same_as<Tensor> auto& tensor) {
  return stream << printed(tensor);
}

}  // namespace wick

template <>
struct fmt::formatter<wick::Tensor> : wick::TextFormatter {};

#pragma GCC visibility pop
