// Cuts the loops of a fusion into tasks for the threads.
#pragma once

#include "wick/backends/cpu/vectors.h"
#include "wick/compiler/fuse/fusion.h"

namespace wick::cpu {

/// How the axes divide between the task number and the loops within a task.
struct Division {
  size_t parallel = 0;
  bool vector = false;
  /// If not 0, tasks also divide the innermost axis, into pieces of this length.
  int64_t chunk = 0;
  /// An axis of which a task takes several points, as its last but one count.
  std::optional<size_t> banded;
  Sym band;
  Shape counts;
  /// For a scatter of rows: the position by whose value the last count divides them.
  std::optional<compiler::TermId> owned;
};

Division divide_axes(const compiler::Fusion& fusion, const Target& target);

}  // namespace wick::cpu
