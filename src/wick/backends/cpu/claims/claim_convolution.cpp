// A convolution becomes a tiled product, three steps of Winograd's method, or a plain sum.
#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/claims/tiles.h"
#include "wick/backends/cpu/claims/winograd.h"

namespace wick::cpu {
namespace {

using ir::Expr;

/// A plain sum over the window, with the weights laid out for lanes that run over channels.
Expr depthwise(const Claimer& claimer, const compiler::Contraction& problem, Expr x, Expr weight) {
  const ir::Convolution& window = problem.window.value();
  const Shape& kernel = weight.sizes();
  const size_t rank = kernel.size();
  Shape domain = claimer.node.sizes;
  domain.insert(domain.end(), kernel.begin() + 2, kernel.end());
  const sym::Index at = sym::axes_of(domain);
  sym::Index in_input{at[0], at[1] / (kernel[0] / window.groups)};
  sym::Index in_kernel{at[1], 0};
  std::vector<int64_t> taps;
  for (size_t d = 0; d + 2 < rank; ++d) {
    in_input.push_back(at[d + 2] * window.stride[d] + at[rank + d] * window.dilation[d]);
    in_kernel.push_back(at[rank + d]);
    taps.push_back(static_cast<int64_t>(rank + d));
  }
  weight.value =
      claimer.graph.stage(weight.value, ir::Stage::Need::UnitStride, with_innermost(rank, 0));
  const Expr products =
      padded(claimer, problem, x, 0).view(domain, in_input) * weight.view(domain, in_kernel);
  const Expr sums = products.reduce(ir::ScalarOp::Add, taps);
  // A sum starts at +0 even if it has one term.
  return (sums.value == products.value ? sums + 0 : sums).reshape(claimer.node.sizes);
}

}  // namespace

ir::Value claim_convolution(const Claimer& claimer, const compiler::Contraction& problem) {
  const Expr x = claimer.operand(0).to(claimer.node.dtype);
  const Expr weight{x.graph, weights_of(claimer.graph, problem, claimer.node.inputs[2])};
  if (!problem.batches.is(1) && problem.depth.is(1) &&
      known(problem.columns < claimer.target.lanes))
    return depthwise(claimer, problem, x, weight.to(x.dtype())).value;
  const std::optional<ir::Value> fast = winograd(claimer, problem, x.value, weight.value);
  return fast ? *fast : multiply_floats(claimer, problem);
}

}  // namespace wick::cpu
