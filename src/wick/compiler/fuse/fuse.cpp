// Fuses as much as the partition allows, learns from the result which nodes to store after all, and
// tries again. It settles within a few rounds.
#include <algorithm>

#include "wick/compiler/fuse/drafter.h"
#include "wick/compiler/fuse/loop_shaping.h"
#include "wick/compiler/passes.h"

namespace wick::compiler {

Draft fuse(const ir::Graph& graph, const Tuning& tuning, const Options& options) {
  const std::vector<bool> live = ir::live_nodes(graph);
  std::vector<bool> forced(graph.size());
  while (true) {
    const Partition stored = partition(graph, live, forced, !options.generic_kernels, tuning);
    Drafter drafter(graph, live, stored, tuning.fusing);
    store_nodes(drafter, live, stored, options.constants);
    deliver_outputs(drafter);
    if (drafter.costly.empty()) {
      for (std::optional<Fusion>& fusion : drafter.draft.fusions) {
        if (fusion && !fusion->composite) fusion = merge_loops(std::move(*fusion));
      }
      return std::move(drafter.draft);
    }
    invariant(std::ranges::any_of(drafter.costly, [&](ir::Value node) { return !forced[node]; }),
              "fusion makes progress");
    for (const ir::Value node : drafter.costly) forced[node] = true;
  }
}

}  // namespace wick::compiler
