#include "wick/compiler/passes.h"
#include "wick/compiler/problems/contraction.h"

namespace wick::compiler {
namespace {

using ir::Value;

/// [output, channel, tap...] as one panel, without the taps that see only padding at every
/// position.
Value weights_as_panel(ir::Graph& graph, const ir::Node& node, ir::Convolution& window) {
  const Shape& input = graph[node.inputs[1]].sizes;
  const Shape& weights = graph[node.inputs[2]].sizes;
  Shape taps(weights.begin() + 2, weights.end());
  sym::Index first(taps.size());
  for (size_t d = 0; d < taps.size(); ++d) {
    Sym& padding = window.padding[d];
    const int64_t dilation = window.dilation[d];
    const Sym begin =
        sym::max(sym::ceil_div(padding - (node.sizes[d + 2] - 1) * window.stride[d], dilation), 0);
    const Sym end = sym::min((input[d + 2] - 1 + padding) / dilation + 1, taps[d]);
    if (!begin.is_constant() || !end.is_constant() || !known(begin < end)) continue;
    first[d] = begin;
    taps[d] = end - begin;
    padding -= begin * dilation;
  }
  Shape sizes{window.groups, 1};
  sizes.insert(sizes.end(), taps.begin(), taps.end());
  sizes.insert(sizes.end(), {weights[1], weights[0] / window.groups});
  const sym::Index at = sym::axes_of(sizes);
  sym::Index source{at[0] * sizes.back() + at.back(), at.end()[-2]};
  for (size_t d = 0; d < taps.size(); ++d) source.push_back(at[d + 2] + first[d]);
  return graph.view(node.inputs[2], sizes, source);
}

}  // namespace

ir::Graph find_contractions(const ir::Graph& graph) {
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    auto* composite = std::get_if<ir::Composite>(&node.primitive);
    if (composite == nullptr || std::holds_alternative<ir::Attention>(composite->op))
      return result.add(std::move(node));
    const bool of_bytes = node.dtype == DType::Int32 &&
                          size_of(result[node.inputs[1]].dtype) == 1 &&
                          result[node.inputs[2]].dtype == DType::Int8;
    if (!(is_floating(node.dtype) || of_bytes) || result[node.inputs[0]].is<ir::Fill>())
      return node.inputs[0];
    ir::Contraction op;
    if (const auto* convolution = std::get_if<ir::Convolution>(&composite->op)) {
      node.inputs[2] = weights_as_panel(result, node, op.window.emplace(*convolution));
    } else {
      node.inputs[2] = as_panel(result, node.inputs[2]);
    }
    composite->op = std::move(op);
    return result.add(std::move(node));
  });
}

}  // namespace wick::compiler
