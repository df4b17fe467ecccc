// How a product divides into tasks for the threads, and into chunks for the caches.
#pragma once

#include "wick/backends/cpu/vectors.h"
#include "wick/compiler/problems/contraction.h"

namespace wick::cpu {

/// No choice here changes the order of a sum, so all may depend on the number of threads.
struct Blocking {
  /// A panel's, and a register tile's. They differ where the panels suit a wider processor.
  int64_t width;
  int64_t strip;
  /// The elements of a panel that each step along the depth reads.
  int64_t pitch;
  int64_t tile_rows;
  /// Where the rows vary, so may those of a block, up to `most_rows`.
  Sym block_rows;
  int64_t most_rows;
  Sym blocks;
  Sym panels;
  /// The panels of a task, and how many such groups there are.
  int64_t group;
  Sym groups;
  /// A chunk is some whole taps or, if there is only one tap, a part of the depth.
  Sym chunks;
  Sym chunk_taps;
  Sym chunk_depth;
  /// Neighbouring tasks share a panel rather than a block of rows.
  bool panels_outermost;
  bool epilogue_in_registers;
};

Blocking choose_blocking(const compiler::Contraction& problem, const compiler::Fusion& fusion,
                         const Target& target);

/// Whether each sum is that of a single group, and so is finished when it leaves the registers.
inline bool has_one_group(const compiler::Contraction& problem) {
  return problem.grouping && !problem.grouping->refines && (problem.taps * problem.depth).is(1);
}

/// Whether a padded convolution's tiles run across its images.
bool tiles_cross_images(const compiler::Contraction& problem, const Target& target);

}  // namespace wick::cpu
