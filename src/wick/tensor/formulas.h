// What a definition may know of a traced tensor's elements.
#pragma once

#include <optional>

#include "wick/tensor/tensor.h"

namespace wick::prim {

/// Its elements as an expression of their index, if it is an `iota`. Variable d is the position
/// along dimension d.
std::optional<Sym> formula_of(const Tensor& x);

}  // namespace wick::prim
