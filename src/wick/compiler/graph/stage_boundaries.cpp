#include "wick/compiler/passes.h"

namespace wick::compiler {

ir::Graph stage_boundaries(const ir::Graph& graph) {
  constexpr auto dense = ir::Stage::Need::Dense;
  ir::Graph staged = ir::rewrite(graph, [](ir::Graph& result, ir::Node node) {
    if (node.is<ir::Host>()) {
      for (ir::Value& input : node.inputs)
        input = result.stage(input, dense, ir::row_major(result[input].sizes.size()));
    }
    return result.add(std::move(node));
  });
  for (ir::Output& output : staged.outputs) {
    staged.origin = staged[output.value].origin;
    output.value = staged.stage(output.value, dense, output.order);
  }
  return staged;
}

}  // namespace wick::compiler
