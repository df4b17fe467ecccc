#include "wick/compiler/passes.h"
#include "wick/runtime/exec/control_flow.h"

namespace wick::compiler {

ir::Graph compile_regions(const ir::Graph& graph, const Backend& backend, const Options& options) {
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    auto* step = std::get_if<ir::Host>(&node.primitive);
    if (step == nullptr || step->function) return result.add(std::move(node));
    const auto* loop = std::get_if<ir::Loop>(&step->control);
    std::vector<runtime::Plan> plans;
    for (const ir::Region* region : regions_of(*step)) {
      Options inner{options.generic_kernels,
                    std::vector<Buffer>(loop != nullptr ? loop->carried : 0), options.listing,
                    options.folded, options.device};
      for (const size_t position : region->captures) {
        const auto* input = result[node.inputs[position]].as<ir::Input>();
        inner.constants.push_back(
            input != nullptr && input->constant ? options.constants.at(input->slot) : Buffer());
      }
      sym::Assumptions assumptions;
      for (const sym::Assertion& assertion : region->graph->assertions)
        assumptions.assume(assertion.condition);
      plans.push_back(compile(*region->graph, backend, inner));
    }
    step->function = runtime::control_function(*step, std::move(plans));
    return result.add(std::move(node));
  });
}

}  // namespace wick::compiler
