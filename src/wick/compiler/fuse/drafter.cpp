#include "wick/compiler/fuse/drafter.h"

#include <algorithm>
#include <set>

#include "wick/compiler/fuse/loop_shaping.h"
#include "wick/compiler/fuse/recomputation.h"

namespace wick::compiler {
namespace {

using ir::Value;

/// The operators that these nodes came from.
std::string name_of(const ir::Graph& graph, const std::vector<Value>& nodes) {
  std::vector<std::string> origins;
  for (const Value node : nodes) {
    const std::string& origin = graph[node].origin;
    if (!origin.empty() && std::ranges::count(origins, origin) == 0) origins.push_back(origin);
  }
  return join(origins, " + ");
}

/// These nodes, and all the further cuts of their chains, each of which would take a round.
std::set<Value> untangle(const Drafter& drafter, const std::vector<Value>& nodes) {
  std::set<Value> cuts(nodes.begin(), nodes.end());
  for (auto cut = cuts.end(); cut != cuts.begin();) {
    const std::vector<Value> earlier = drafter.lower(*--cut).tangled;
    cuts.insert(earlier.begin(), earlier.end());
  }
  return cuts;
}

}  // namespace

Lowering Drafter::begin(DType dtype) const {
  Lowering lowering(graph, placements, tuning_);
  lowering.fusion.arrays = {dtype};
  return lowering;
}

Lowering Drafter::lower(Value value) const {
  Lowering lowering = begin(graph[value].dtype);
  Operand& result = lowering.fusion.result;
  result.axes = lowering.new_axes(graph[value].sizes);
  result.term = lowering.element(value, result.axes);
  return lowering;
}

void Drafter::note_costly(Lowering& lowering, Value root) {
  std::ranges::copy(untangle(*this, lowering.tangled), std::back_inserter(lowering.refused));
  std::vector<Value> found = lowering.refused;
  if (found.empty()) found = costly_nodes(lowering.fusion, graph, tuning_);
  if (lowering.reads.size() > tuning_.most_arrays)
    found.push_back(lowering.nodes[(lowering.nodes.size() - 1) / 2]);
  std::ranges::remove_copy(found, std::back_inserter(costly), root);
}

void Drafter::launch(Lowering lowering, Value root, runtime::ArrayId array, const Sym& offset,
                     const ir::DimOrder& order) {
  Fusion& fusion = lowering.fusion;
  fusion.offset = offset;
  if (!fusion.composite) {
    const sym::Index axes = std::exchange(fusion.result.axes, {});
    for (const int64_t d : order) {
      if (!axes[d].is_constant() && !(fusion.scanned && same(axes[d], *fusion.scanned)))
        fusion.result.axes.push_back(axes[d]);
    }
    fusion = split_loops(std::move(fusion), tuning_.long_loop);
  }
  lowering.nodes.push_back(root);
  std::ranges::sort(lowering.nodes);
  note_costly(lowering, root);
  runtime::Step step{runtime::Launch{}, name_of(graph, lowering.nodes), {array}, 1};
  step.arrays.insert(step.arrays.end(), lowering.reads.begin(), lowering.reads.end());
  draft.add(std::move(step), std::move(fusion), graph.is_constant(root));
}

void Drafter::launch(Lowering lowering, Value root, const Placement& to,
                     const ir::DimOrder& order) {
  const Sym offset = sym::at(to.offset, lowering.fusion.result.axes);
  launch(std::move(lowering), root, to.array, offset, order);
}

}  // namespace wick::compiler
