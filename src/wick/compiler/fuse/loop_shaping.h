// Reorders, splits and merges a fusion's loops, so that its indices become plain strides.
#pragma once

#include <vector>

#include "wick/compiler/fuse/fusion.h"

namespace wick::compiler {

/// The order of these axes in the largest array that the term reads. Axes that do not move through
/// that array keep their places.
ir::DimOrder order_of_reads(const Terms& terms, TermId root, const sym::Index& axes);

/// Orders each reduction's loops by memory, and splits a loop where an index divides its variable.
Fusion split_loops(Fusion fusion, int64_t shortest_inner_loop);

/// Merges neighbouring loops that step through everything as one would, and gives loops of equal
/// length one variable, so that a term which several of them compute is seen to be the same.
Fusion merge_loops(Fusion fusion);

}  // namespace wick::compiler
