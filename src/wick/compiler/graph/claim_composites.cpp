#include "wick/compiler/passes.h"

namespace wick::compiler {

ir::Graph claim_composites(const ir::Graph& graph, const Backend& backend, const Options& options) {
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    if (!node.is<ir::Composite>()) return result.add(std::move(node));
    return backend.claim(result, node, options.generic_kernels).value_or(node.inputs[0]);
  });
}

}  // namespace wick::compiler
