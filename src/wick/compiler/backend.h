// What the compiler needs from a back end, which keeps no state and asks the host nothing.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "wick/compiler/fuse/fusion.h"
#include "wick/compiler/target.h"
#include "wick/ir/kernel.h"
#include "wick/runtime/plan/plan.h"

namespace wick::compiler {

class Backend {
 public:
  virtual ~Backend() = default;

  /// Before the claims: gives some nodes to the device's own routines.
  virtual ir::Graph delegate(ir::Graph graph, const Target& /*target*/) const { return graph; }

  /// Adds something faster than a composite's definition to the graph, if the target has it.
  /// With `generic`, the kernel's form should not depend on the exact sizes.
  virtual std::optional<ir::Value> claim(ir::Graph& graph, const ir::Node& composite, bool generic,
                                         const Target& target) const = 0;

  /// Chooses the loops, vectors and tasks.
  virtual kir::Kernel schedule(const Fusion& fusion, const Target& target) const = 0;

  /// The code of each kernel.
  virtual std::vector<std::shared_ptr<const runtime::Code>> build(
      std::span<const kir::Kernel> kernels, const Target& target) const = 0;
};

/// The memory order for attention's result: heads inside queries, as the next projection reads it.
inline ir::DimOrder result_order(const ir::Attention& attention, size_t rank) {
  ir::DimOrder order = ir::row_major(rank);
  if (rank == (attention.ragged ? 3 : 4)) std::swap(order[rank - 3], order[rank - 2]);
  return order;
}

}  // namespace wick::compiler
