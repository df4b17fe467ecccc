#include "wick/compiler/passes.h"

namespace wick::compiler {

ir::Graph claim_composites(const ir::Graph& graph, const Backend& backend, const Target& target,
                           const Options& options) {
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    if (!node.is<ir::Composite>()) return result.add(std::move(node));
    const ir::Value definition = node.inputs[0];
    // One that has folded to a constant has an operand with no elements.
    if (result[definition].is<ir::Fill>()) return definition;
    return backend.claim(result, node, options.generic_kernels, target).value_or(definition);
  });
}

}  // namespace wick::compiler
