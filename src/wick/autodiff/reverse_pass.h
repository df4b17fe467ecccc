// The gradient of a part of the graph being traced, as more nodes of that graph.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "wick/autodiff/expr.h"

struct wick::ir::GradientRule {
  /// From a mark and its gradient, that of the operand at `which`. Nothing stands for zeros.
  std::function<std::optional<autodiff::Expr>(autodiff::Expr mark, autodiff::Expr gradient,
                                              size_t which)>
      apply;
};

namespace wick::autodiff {

/// `x` as a value that nothing else is equal to, or is simplified into.
Expr mark(Expr x, const std::vector<Expr>& operands, std::shared_ptr<const ir::GradientRule> rule);
/// Hands the gradient on as it is.
std::shared_ptr<const ir::GradientRule> identity_rule();

struct Seed {
  Expr value;
  Expr gradient;
};

/// The gradient of each source, which is a mark.
std::vector<Expr> reverse_pass(const std::vector<Seed>& seeds, const std::vector<Expr>& sources);

}  // namespace wick::autodiff
