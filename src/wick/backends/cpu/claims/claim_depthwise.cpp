// Inside a network of images, a depthwise convolution has a register tile of its own, which also
// serves groups that are narrower than a vector. Any other is a plain sum, which takes its input
// however that lies.
#include <algorithm>

#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/claims/tiles.h"
#include "wick/backends/cpu/schedules/depthwise.h"
#include "wick/compiler/problems/encodings.h"

namespace wick::cpu {
namespace {

using ir::Expr;
using Need = ir::Stage::Need;

/// A plain sum over the window, with the weights laid out for lanes that run over channels.
Expr plain_sum(const Claimer& claimer, const compiler::Contraction& problem, Expr x, Expr weight) {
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

/// Whether it comes from a kernel that writes channels last, and not from a caller's layout.
bool follows_a_product(const ir::Graph& graph, ir::Value value) {
  std::vector<ir::Value> waiting{value};
  constexpr size_t most_nodes = 64;
  for (size_t i = 0; i < std::min(waiting.size(), most_nodes); ++i) {
    const ir::Node& node = graph[waiting[i]];
    if (node.is<ir::Composite>()) return true;
    for (const ir::Value input : node.inputs) {
      if (!graph.is_constant(input) && std::ranges::count(waiting, input) == 0)
        waiting.push_back(input);
    }
  }
  return false;
}

/// Zeros that the model puts around the image join the window's own padding.
Expr without_padding(Expr x, ir::Convolution& window) {
  const auto* pad = x.node().as<ir::Pad>();
  if (pad == nullptr) return x;
  const Expr inner{x.graph, x.node().inputs[0]};
  const auto* fill = (*x.graph)[x.node().inputs[1]].as<ir::Fill>();
  if (fill == nullptr || fill->value.bits() != 0) return x;
  for (size_t d = 0; d < pad->before.size(); ++d) {
    const Sym after = x.sizes()[d] - inner.sizes()[d] - pad->before[d];
    if (d < 2 ? !pad->before[d].is(0) || !after.is(0) : !known(pad->before[d] >= 0 && after >= 0))
      return x;
  }
  for (size_t d = 0; d < window.padding.size(); ++d) window.padding[d] += pad->before[d + 2];
  return inner;
}

/// In float32, from channels that are neighbours in memory. Bytes and halves stay that size there.
Expr from_channels_last(Expr x) {
  const auto staged = [](Expr held) {
    return Expr{held.graph, held.graph->stage(held.value, Need::UnitStride, with_innermost(4, 1))};
  };
  const std::optional<compiler::Affine> bytes = compiler::as_affine(x);
  if (!bytes) return staged(x).to(DType::Float32);
  return (staged(bytes->integers).to(DType::Float32) - bytes->zero) * bytes->scale;
}

}  // namespace

std::optional<ir::Value> claim_small_groups(const Claimer& claimer,
                                            const compiler::Contraction& problem) {
  const Sym& size = problem.columns;
  const int64_t lanes = claimer.target.lanes;
  const bool fills_vectors = size.is_constant() && same(size, problem.depth) &&
                             known(size > 0 && size < lanes && problem.batches * size >= lanes) &&
                             lanes % size.value() == 0;
  if (claimer.generic || problem.tap_axes.size() != 2 || !fills_vectors ||
      claimer.node.dtype != DType::Float32 || !problem.taps.is_constant() ||
      (size.is(1) && !follows_a_product(claimer.graph, claimer.operand(0).value)))
    return std::nullopt;
  ir::Convolution window = problem.window.value();
  const Expr x = without_padding(claimer.operand(0), window);
  const bool is_fixed = x.sizes()[3].is_constant() && window.padding[0].is_constant() &&
                        window.padding[1].is_constant() && claimer.node.sizes[3].is_constant();
  // Each tile that meets padding has code of its own.
  const int64_t sums = depthwise_tile(problem, claimer.target).sums;
  if (!is_fixed || sums < claimer.target.tuning.products.few_lines ||
      !known(claimer.node.sizes[3] <= x.sizes()[3] + sums && window.padding[1] <= sums))
    return std::nullopt;
  const Expr weights = claimer.operand(1).to(DType::Float32);
  return claimer.add(ir::Contraction{window},
                     {from_channels_last(x).value,
                      claimer.graph.stage(weights.value, Need::Dense, {1, 2, 3, 4, 0, 5})},
                     claimer.node.sizes, {with_innermost(4, 1)});
}

ir::Value claim_depthwise(const Claimer& claimer, const compiler::Contraction& problem) {
  const Expr weight{&claimer.graph, weights_of(claimer.graph, problem, claimer.operand(1).value)};
  const DType dtype = claimer.node.dtype;
  return plain_sum(claimer, problem, claimer.operand(0).to(dtype), weight.to(dtype)).value;
}

}  // namespace wick::cpu
