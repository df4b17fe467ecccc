// The gradient of a branch is a branch, and that of a counted loop a loop from the far end. Each
// computes its region's values again.
#pragma once

#include <map>
#include <vector>

#include "wick/autodiff/expr.h"

namespace wick::autodiff {

/// By the result's position.
using ResultGradients = std::map<int64_t, Expr>;

/// For the `wanted` inputs of a host step. Refuses any other kind of step.
std::vector<Expr> control_flow_gradients(Expr step, const ResultGradients& gradients,
                                         const std::vector<size_t>& wanted);

}  // namespace wick::autodiff
