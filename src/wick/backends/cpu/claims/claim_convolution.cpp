// A convolution becomes a tiled product, three steps of Winograd's method, or a sum for each
// channel.
#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/claims/tiles.h"
#include "wick/backends/cpu/claims/winograd.h"

namespace wick::cpu {

ir::Value claim_convolution(const Claimer& claimer, const compiler::Contraction& problem) {
  if (const std::optional<ir::Value> tiled = claim_small_groups(claimer, problem)) return *tiled;
  if (!problem.batches.is(1) && problem.depth.is(1) &&
      known(problem.columns < claimer.target.lanes))
    return claim_depthwise(claimer, problem);
  const std::optional<ir::Value> fast =
      winograd(claimer, problem, claimer.operand(0).to(claimer.node.dtype).value,
               weights_of(claimer.graph, problem, claimer.operand(1).value));
  return fast ? *fast : multiply_floats(claimer, problem);
}

}  // namespace wick::cpu
