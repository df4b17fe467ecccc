// The same bytes as elements of another width, as `view(dtype)` sees them.
#pragma once

#include "wick/ir/expr.h"

namespace wick {

/// From one dimension to one. Zeros fill a last element that the bytes do not.
ir::Expr regrouped(ir::Expr flat, DType dtype);

}  // namespace wick
