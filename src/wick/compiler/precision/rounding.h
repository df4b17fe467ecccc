// How weights become small integers. Each step is an ordinary part of the graph, and so runs at
// load.
#pragma once

#include "wick/ir/expr.h"

namespace wick::compiler {

/// Each half of a group of 8-bit integers has at most this Euclidean length before it is rounded,
/// and 181 after. So the products of two such halves add up to an int16, in which a processor
/// without dot products of bytes is three times as fast as in floats. It costs a tenth of a bit.
inline constexpr double longest_half = 178;
/// Beside a smaller scale, all is zero. Its inverse is still far from overflowing.
inline constexpr double least_scale = 1e-36;

struct Rounded {
  /// int32, with the weights' sizes.
  ir::Expr integers;
  /// bfloat16 [outer, group, 1, column].
  ir::Expr scales;
};

/// Of float32 weights [outer, group, element, column].
Rounded round_weights(ir::Expr weights, const ir::Grouping& grouping);
/// Likewise in 8 bits, for a table whose rows are only looked up.
Rounded round_table(ir::Expr table);

}  // namespace wick::compiler
