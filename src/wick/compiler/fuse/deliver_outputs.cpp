// New values of inputs go last, and by way of a temporary, since other outputs may be made of the
// old ones.
#include "wick/compiler/fuse/drafter.h"

namespace wick::compiler {
namespace {

using runtime::Array;

void copy(Drafter& drafter, const ir::Output& output, const Placement& from, runtime::ArrayId to) {
  drafter.placements[output.value] = from;
  drafter.launch(drafter.lower(output.value), output.value, {to, from.offset}, output.order);
}

}  // namespace

void deliver_outputs(Drafter& drafter) {
  const ir::Graph& graph = drafter.graph;
  runtime::Plan& plan = drafter.draft.plan;
  std::vector<Placement> computed;
  computed.reserve(graph.outputs.size());
  for (const ir::Output& output : graph.outputs)
    computed.push_back(drafter.placements[output.value].value());
  for (size_t i = 0; i < computed.size(); ++i) {
    const ir::Output& output = graph.outputs[i];
    if (output.slot && plan.arrays[computed[i].array].kind != Array::Kind::Input) continue;
    const ir::Node& node = graph[output.value];
    const runtime::ArrayId destination = drafter.placements.add_array(
        output.slot
            ? Array{Array::Kind::Temporary, node.dtype, product(node.sizes)}
            : Array{Array::Kind::Output, node.dtype, product(node.sizes), plan.output_count++});
    copy(drafter, output, computed[i], destination);
    computed[i].array = destination;
  }
  for (size_t i = 0; i < computed.size(); ++i) {
    const ir::Output& output = graph.outputs[i];
    if (!output.slot) continue;
    copy(drafter, output, computed[i],
         drafter.placements.input_array(*output.slot, graph[output.value]));
  }
}

}  // namespace wick::compiler
