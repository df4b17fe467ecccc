// Which composites the CPU has kernels for, and how their operands must lie in memory. Each adds
// what stands for the node on offer, or declines it.
#pragma once

#include <optional>

#include "wick/backends/cpu/claims/claimer.h"

namespace wick::cpu {

std::optional<ir::Value> claim_product(const Claimer& claimer,
                                       const compiler::Contraction& problem);
ir::Value claim_convolution(const Claimer& claimer, const compiler::Contraction& problem);
/// Of one over images, of which a vector holds several whole groups.
std::optional<ir::Value> claim_small_groups(const Claimer& claimer,
                                            const compiler::Contraction& problem);
/// Of any other with a single input channel in each group.
ir::Value claim_depthwise(const Claimer& claimer, const compiler::Contraction& problem);
/// Of bytes, or of floats that are bytes times a scale, in exact integer arithmetic.
std::optional<ir::Value> claim_integers(const Claimer& claimer,
                                        const compiler::Contraction& problem);
/// Of floats that may be rounded in groups.
ir::Value claim_groups(const Claimer& claimer, const compiler::Contraction& problem);
ir::Value claim_attention(const Claimer& claimer, ir::Attention attention);

}  // namespace wick::cpu
