// The gradients of the primitives that compute. Each takes a node `y` and its gradient `g`, and
// gives the share of one of its inputs. At a kink or a tie, they choose as ATen does.
#pragma once

#include <optional>

#include "wick/autodiff/expr.h"

namespace wick::autodiff {

/// Nothing if it is zero everywhere.
std::optional<Expr> map_gradient(Expr y, Expr g, size_t input);
/// Whether that multiplies `g` by something, and does not just hand it on or drop it.
bool scales_gradient(Op op);

Expr reduce_gradient(Expr y, Expr g);
Expr scan_gradient(Expr y, Expr g);
Expr scatter_gradient(Expr y, Expr g, size_t input);

}  // namespace wick::autodiff
