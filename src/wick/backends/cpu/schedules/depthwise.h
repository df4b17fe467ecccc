// The register tile of a convolution over images whose groups have one channel, or a few.
#pragma once

#include "wick/backends/cpu/vectors.h"
#include "wick/compiler/problems/contraction.h"

namespace wick::cpu {

struct DepthwiseTile {
  /// Channels, and neighbours along a line. A long window may leave no room for any.
  int64_t lanes;
  int64_t sums;
};
DepthwiseTile depthwise_tile(const compiler::Contraction& problem, const Target& target);

}  // namespace wick::cpu
