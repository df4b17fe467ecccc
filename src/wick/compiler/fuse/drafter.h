// Adds launches to a draft, and notes the nodes that they should not have computed.
#pragma once

#include "wick/compiler/fuse/lowering.h"
#include "wick/compiler/plan/draft.h"

namespace wick::compiler {

class Drafter {
 public:
  Drafter(const ir::Graph& graph, const std::vector<bool>& live, const Partition& partition,
          const Tuning::Fusing& tuning)
      : graph(graph), placements(graph, live, partition, draft.plan.arrays), tuning_(tuning) {}
  Drafter(const Drafter&) = delete;
  Drafter& operator=(const Drafter&) = delete;

  /// Starts a kernel that stores this dtype.
  Lowering begin(DType dtype) const;
  /// Starts a kernel over all elements of a node.
  Lowering lower(ir::Value value) const;

  /// Ends a kernel that computes `root` and stores at `offset`, with its loops in `order`.
  void launch(Lowering lowering, ir::Value root, runtime::ArrayId array, const Sym& offset,
              const ir::DimOrder& order);
  /// Likewise, for one that stores each element in its place.
  void launch(Lowering lowering, ir::Value root, const Placement& to, const ir::DimOrder& order);

  const ir::Graph& graph;
  Draft draft;
  Placements placements;
  /// Nodes to store in the next round. If there are any, the draft is not valid.
  std::vector<ir::Value> costly;

 private:
  void note_costly(Lowering& lowering, ir::Value root);

  const Tuning::Fusing& tuning_;
};

/// Adds the steps that compute each stored node, and the graph's assertions. `constants` has the
/// elements of each constant input, by slot.
void store_nodes(Drafter& drafter, const std::vector<bool>& live, const Partition& partition,
                 const std::vector<Buffer>& constants);

/// Then those that copy each output to its place. `elide_copies` removes nearly all of them.
void deliver_outputs(Drafter& drafter);

}  // namespace wick::compiler
