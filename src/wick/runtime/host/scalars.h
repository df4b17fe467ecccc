#pragma once

#include "wick/base/element.h"

namespace wick::runtime {

/// What a symbol holds for an element: an integer, or the bits of a double.
int64_t symbol_value(const Element& element);

}  // namespace wick::runtime
