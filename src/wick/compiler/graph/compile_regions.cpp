#include <algorithm>

#include "wick/compiler/passes.h"

namespace wick::compiler {
namespace {

/// Weights that fit the cache are still there at a loop's next step. A small body then has too
/// little work to share out, and so stays on one thread.
Target for_loop(Target target, const std::vector<Buffer>& constants) {
  int64_t bytes = 0;
  for (const Buffer& constant : constants) bytes += constant.size();
  if (bytes < target.l2_bytes) target.tuning.products.reading_rows = 0;
  return target;
}

}  // namespace

ir::Graph compile_regions(ir::Graph graph, const Backend& backend, const Target& target,
                          const Options& options) {
  const auto has_regions = [](const ir::Node& node) {
    return node.is<ir::Host>() && !regions_of(*node.as<ir::Host>()).empty();
  };
  if (std::ranges::none_of(graph, has_regions)) return graph;
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    const auto compile_region = [&](ir::Region& region, size_t parameters) {
      Options inner = options;
      inner.constants.assign(parameters, {});
      inner.kept_in_float32.clear();
      for (const size_t position : region.captures) {
        const auto* input = result[node.inputs[position]].as<ir::Input>();
        const bool is_constant = input != nullptr && input->constant;
        if (is_constant && std::ranges::count(options.kept_in_float32, input->slot) > 0)
          inner.kept_in_float32.push_back(std::ssize(inner.constants));
        inner.constants.push_back(is_constant ? options.constants.at(input->slot) : Buffer());
      }
      sym::Assumptions assumptions;
      for (const sym::Assertion& assertion : region.graph->assertions)
        assumptions.assume(assertion.condition);
      const bool repeats = std::holds_alternative<ir::Loop>(node.as<ir::Host>()->action);
      region.plan = std::make_shared<runtime::Plan>(run_passes(
          *region.graph, backend, repeats ? for_loop(target, inner.constants) : target, inner));
    };
    if (!has_regions(node)) return result.add(std::move(node));
    auto& action = std::get<ir::Host>(node.primitive).action;
    if (auto* branch = std::get_if<ir::Branch>(&action)) {
      compile_region(branch->if_true, 0);
      compile_region(branch->if_false, 0);
    } else {
      auto& loop = std::get<ir::Loop>(action);
      compile_region(loop.body, loop.carried);
      if (auto* condition = std::get_if<ir::Region>(&loop.extent))
        compile_region(*condition, loop.carried);
    }
    return result.add(std::move(node));
  });
}

}  // namespace wick::compiler
