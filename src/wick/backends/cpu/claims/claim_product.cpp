#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/claims/tiles.h"

namespace wick::cpu {

std::optional<ir::Value> claim_product(const Claimer& claimer,
                                       const compiler::Contraction& problem) {
  const ir::Node& node = claimer.node;
  const int64_t few = claimer.target.tuning.products.few_lines;
  if (known(problem.columns < few) ||
      (known(problem.rows < few) && !claimer.is_weight(node.inputs[2])))
    return std::nullopt;
  return multiply_floats(claimer, problem);
}

}  // namespace wick::cpu
