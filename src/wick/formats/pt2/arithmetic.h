// Python's arithmetic on numbers that may be symbolic: what an archive does with sizes.
#pragma once

#include <string_view>
#include <vector>

#include "wick/tensor/scalar.h"

namespace wick::formats {

/// Whether `calculate` knows this function. It may be named with or without its Python module:
/// "_operator.floordiv", "torch.sym_max", "math.trunc", "max".
bool is_arithmetic(std::string_view function);

Scalar calculate(std::string_view function, const std::vector<Scalar>& operands);

}  // namespace wick::formats
