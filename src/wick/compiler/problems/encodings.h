// Floats that are held as something narrower, and only computed from that where they are used.
#pragma once

#include <functional>
#include <optional>

#include "wick/compiler/tuning.h"
#include "wick/ir/expr.h"

namespace wick::compiler {

/// Whether it is a large constant that a few pointwise operations make from arrays which are much
/// smaller than itself, such as integer weights and their scales. It is never to be stored.
bool is_encoded(const ir::Graph& graph, ir::Value value, const Tuning::Precision& tuning);

/// The same formula as an encoded value's, with `place` applied to each array that it reads. Those
/// come as views with the value's sizes, and must go with `sizes`.
ir::Expr with_arrays(ir::Expr encoded, const Shape& sizes,
                     const std::function<ir::Expr(ir::Expr)>& place);

/// (integers - zero) * scale in float32, all with the same sizes.
struct Affine {
  /// int8 or uint8.
  ir::Expr integers;
  ir::Expr zero;
  ir::Expr scale;
};
std::optional<Affine> as_affine(ir::Expr x);

/// Without its repeats, and so with 1 for each size along which it does not change.
ir::Expr distinct(ir::Expr x);

}  // namespace wick::compiler
