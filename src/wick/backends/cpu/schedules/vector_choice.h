// Which loop of a nest gets the lanes, and where it is cut so that they need no masks.
#pragma once

#include "wick/backends/cpu/vectors.h"
#include "wick/compiler/fuse/fusion.h"

namespace wick::cpu {

/// Whether the innermost loop of a nest that computes `root` should be the vector loop, rather than
/// the loops of the reductions inside it. The choice goes by which reads would be contiguous, and
/// never by an example size.
bool takes_lanes(const compiler::Terms& terms, compiler::TermId root, const Sym& variable,
                 const Target& target);

/// Whether the lanes along the variable each take a position from data.
bool gathers_along(const compiler::Terms& terms, const Sym& variable);

/// The bounds of the runs of a loop within which no padding or concatenation changes sides, from 0
/// to its extent.
Shape edges_along(const compiler::Fusion& fusion, const Sym& variable, const Tuning::Loops& tuning);

/// Where those bounds are not constants: the run in which no padding applies.
struct Interior {
  /// All hold from the greatest of `starts` up to the least of `ends`.
  Shape conditions, starts, ends;
};
std::optional<Interior> interior_along(const compiler::Fusion& fusion, const Sym& variable);

/// For a kernel that transposes, the outer axis along which it would read in order.
std::optional<size_t> transposed_axis(const compiler::Fusion& fusion, const Tuning::Loops& tuning);

}  // namespace wick::cpu
