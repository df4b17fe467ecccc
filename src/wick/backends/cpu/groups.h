// How both operands of a contraction with a grouping lie in 32-bit words.
//
// A group of n elements takes n / 4 steps. Byte b of step s is element b * n / 4 + s, so a vector
// of words is made from four vectors of neighbours, and each half of a word comes from one half of
// the group. A byte of 4-bit weights holds two steps, the earlier in its lower bits.
#pragma once

#include "wick/backends/cpu/microkernels.h"

namespace wick::cpu {

struct GroupLayout {
  GroupLayout(const ir::Grouping& grouping, const Target& target)
      : microkernel(microkernel_for_groups(target)),
        steps(grouping.size / 4),
        right_words(steps * grouping.weight_bits / 8),
        zero(grouping.weight_bits == 8 && microkernel.types.right == DType::Int8
                 ? 0
                 : 1 << (grouping.weight_bits - 1)) {}

  /// A sum is two int16, one for each half of the group.
  bool sums_in_halves() const { return microkernel.types.accumulator == DType::Int16; }

  // A group of the left operand is its steps, then what its sums start as to cancel `zero`, and
  // then its scale. Where it is refined, a row's groups are followed by those of its errors.
  int64_t start_word() const { return steps; }
  int64_t scale_word() const { return steps + 1; }
  int64_t left_words() const { return steps + 2; }

  const Microkernel& microkernel;
  int64_t steps;
  int64_t right_words;
  /// What has been added to each weight to make it unsigned.
  int64_t zero;
};

/// Whether a refined operand with this many rows in all has its errors.
inline SymBool keeps_errors(const ir::Grouping& grouping, const Sym& rows, const Target& target) {
  return grouping.refines ? rows <= target.tuning.products.streamed_rows : SymBool(false);
}

}  // namespace wick::cpu
