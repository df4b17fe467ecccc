// The innermost step of a contraction. Each back end has a table of them, the fastest first.
#pragma once

#include <algorithm>

#include "wick/compiler/problems/contraction.h"
#include "wick/compiler/target.h"
#include "wick/ir/kernel_builder.h"

namespace wick::compiler {

/// What the rows of all tables have. A back end's own adds the shape of its tile.
struct Microkernel {
  /// The right operand must have its type; the left one is converted to its.
  ContractionTypes types;
  /// From an element as it is held to what the instruction takes.
  kir::Value (*decode)(kir::Value held);
  kir::Value (*multiply_add)(kir::Value left, kir::Value right, kir::Value sum);
  std::optional<Capability> needs;
};

inline kir::Value as_held(kir::Value held) { return held; }
inline kir::Value widened(kir::Value held) { return cast(held, compute_type(held.dtype)); }

/// Integers of any type will do on the left, since a claim shifts them into the row's range.
inline bool serves(const Microkernel& row, const ContractionTypes& types, const Target& target) {
  const bool holds_left = !is_half(row.types.left) || row.types.left == types.left;
  return holds_left && row.types.right == types.right &&
         row.types.accumulator == types.accumulator && (!row.needs || target.has(*row.needs));
}

/// The first row that serves.
const auto& find_microkernel(const auto& table, const ContractionTypes& types,
                             const Target& target) {
  const auto found = std::ranges::find_if(
      table, [&](const Microkernel& row) { return serves(row, types, target); });
  invariant(found != table.end(), "each contraction has a microkernel");
  return *found;
}

}  // namespace wick::compiler
