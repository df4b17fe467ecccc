// The gradient of a view or a gather `y`, from its own gradient `g`.
#pragma once

#include <optional>

#include "wick/autodiff/expr.h"

namespace wick::autodiff {

/// As a sum, a view and a padding, all of which fuse. That serves any mix of reshaping, permuting,
/// flipping, repeating and wide slicing. Nothing for other maps.
std::optional<Expr> undo_view(Expr y, Expr g);

/// For any map: adds each element of `g` to `total` at the place that it was read from.
Expr add_at_sources(Expr y, Expr g, Expr total);

}  // namespace wick::autodiff
