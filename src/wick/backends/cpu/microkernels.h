// The instructions at the heart of the CPU's products, convolutions and attention.
#pragma once

#include "wick/backends/cpu/vectors.h"
#include "wick/compiler/problems/microkernel.h"

namespace wick::cpu {

struct Microkernel : compiler::Microkernel {
  /// By how many vectors a tile may be wider than usual, where that wastes less of the last panel.
  int64_t spare_vectors;
  /// Decoding takes so many instructions that the processor no longer reads far enough ahead
  /// itself.
  bool needs_prefetch;
  /// The neighbours along the depth that the instruction takes at once, as one word of each
  /// operand.
  int64_t step = 1;
};

const Microkernel& microkernel_for(const compiler::ContractionTypes& types, const Target& target);
/// For signed bytes that have been rounded so that an int16 holds the sum of each half of a group.
const Microkernel& microkernel_for_groups(const Target& target);

/// How many vectors wide a register tile usually is.
inline int64_t usual_vectors(const Target& target, DType accumulator) {
  return vectors_of(target, accumulator) / 8;
}

}  // namespace wick::cpu
