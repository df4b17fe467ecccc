// Lays out the operands of a product or a convolution for register tiles.
#pragma once

#include <vector>

#include "wick/backends/cpu/claims/claimer.h"

namespace wick::cpu {

/// Whether any of a convolution's windows may reach outside its input.
bool needs_padding(const Claimer& claimer, const compiler::Contraction& problem);
/// The input, with this number wherever they do.
ir::Expr padded(const Claimer& claimer, const compiler::Contraction& problem, ir::Expr x,
                int64_t outside);

/// The node on offer as `op`, with these operands, all but the first of which are packed already.
ir::Expr add_tiles(const Claimer& claimer, const compiler::Contraction& problem, ir::Contraction op,
                   const std::vector<ir::Expr>& operands, DType dtype, int64_t tile);

/// Likewise for any two operands that the microkernel serves, with the sizes of the node's own.
ir::Expr add_product(const Claimer& claimer, const compiler::Contraction& problem,
                     const Microkernel& microkernel, ir::Expr left, ir::Expr right,
                     int64_t outside = 0);

/// The node's own floats. A weight that is held narrower is decoded by the tile.
ir::Value multiply_floats(const Claimer& claimer, const compiler::Contraction& problem);

/// The channels of a convolution's groups are neighbours, so only a single group can be padded.
inline bool takes_steps(const compiler::Contraction& problem, const Microkernel& microkernel) {
  return !problem.window || problem.batches.is(1) || (problem.depth % microkernel.step).is(0);
}

}  // namespace wick::cpu
