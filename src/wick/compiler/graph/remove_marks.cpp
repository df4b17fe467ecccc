#include "wick/compiler/passes.h"

namespace wick::compiler {

ir::Graph remove_marks(ir::Graph graph) {
  bool has_marks = false;
  for (ir::Value value = 0; value < graph.size(); ++value) has_marks |= graph[value].is<ir::Mark>();
  if (!has_marks) return graph;
  return ir::rewrite(graph, [](ir::Graph& result, ir::Node node) {
    return node.is<ir::Mark>() ? node.inputs[0] : result.add(std::move(node));
  });
}

}  // namespace wick::compiler
