#include "wick/backends/cpu/claims/claims.h"

namespace wick::cpu {

std::optional<ir::Value> claim_product(const Claimer& claimer,
                                       const compiler::Contraction& problem) {
  const ir::Node& node = claimer.node;
  const int64_t few = claimer.target.tuning.products.few_lines;
  if (known(problem.columns < few) ||
      (known(problem.rows < few) && !claimer.is_weight(node.inputs[2])))
    return std::nullopt;
  const int64_t tile = claimer.tile_width(problem);
  const ir::Value right = claimer.packed(problem, tile);
  const ir::Value converted =
      claimer.convert(node.inputs[1], microkernel_for(problem.types, claimer.target).types.left);
  const ir::Value left = claimer.graph.stage(converted, ir::Stage::Need::Strided,
                                             ir::row_major(claimer.sizes(converted).size()));
  return claimer.add(ir::Contraction{}, {left, right}, node.sizes,
                     {ir::row_major(node.sizes.size()), tile});
}

}  // namespace wick::cpu
