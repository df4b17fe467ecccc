// What several passes over the graph share.
#pragma once

#include "wick/ir/graph.h"

namespace wick::compiler {

/// As `ir::rewrite`, but `replace` also learns which node of the old graph is at hand.
inline ir::Graph rewrite_by_value(
    const ir::Graph& graph,
    const std::function<ir::Value(ir::Graph&, ir::Value old, ir::Node)>& replace) {
  const std::vector<bool> live = ir::live_nodes(graph);
  ir::Value next = 0;
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    while (!live[next]) ++next;
    return replace(result, next++, std::move(node));
  });
}

/// How often each value is read, other than by the definition of a composite.
inline std::vector<int> count_uses(const ir::Graph& graph) {
  std::vector<int> uses(graph.size());
  for (const ir::Output& output : graph.outputs) ++uses[output.value];
  for (ir::Value value = graph.size() - 1; value >= 0; --value) {
    const ir::Node& node = graph[value];
    if (uses[value] == 0 && !node.is<ir::Host>()) continue;
    for (size_t i = node.is<ir::Composite>() ? 1 : 0; i < node.inputs.size(); ++i)
      ++uses[node.inputs[i]];
  }
  return uses;
}

/// A reduction as one of pieces of this many elements, and one of their stored results.
ir::Value in_two_stages(ir::Graph& graph, const ir::Node& node, int64_t piece,
                        bool pieces_outermost);

}  // namespace wick::compiler
