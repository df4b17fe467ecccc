// For passes that decide on the old graph what to do in the new one.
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

}  // namespace wick::compiler
