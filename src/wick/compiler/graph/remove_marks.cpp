#include <algorithm>

#include "wick/compiler/passes.h"

namespace wick::compiler {

ir::Graph remove_marks(ir::Graph graph) {
  if (std::ranges::none_of(graph, &ir::Node::is<ir::Mark>)) return graph;
  return ir::rewrite(graph, [](ir::Graph& result, ir::Node node) {
    return node.is<ir::Mark>() ? node.inputs[0] : result.add(std::move(node));
  });
}

}  // namespace wick::compiler
