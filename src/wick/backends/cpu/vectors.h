// How wide a target's loops are.
#pragma once

#include "wick/base/dtype.h"
#include "wick/compiler/target.h"
#include "wick/sym/sym.h"

namespace wick::cpu {

using compiler::Target;
using compiler::Tuning;

/// The widest loop that is worth having, at several registers to a value.
inline int64_t most_lanes(const Target& target) {
  return (target.lanes > 8 ? 2 : 4) * target.lanes;
}

/// For a loop of this length: as wide as it fills, which hides the latency of long chains.
inline int64_t lanes_for(const Target& target, const Sym& count) {
  int64_t wide = most_lanes(target);
  if (!count.is_constant()) return wide / 2;
  while (wide > target.lanes && count.value() % wide != 0 && count.value() < 8 * wide) wide /= 2;
  return wide;
}

/// How many vectors of this dtype the registers hold.
inline int64_t vectors_of(const Target& target, DType dtype) {
  return dtype == DType::Float64 ? target.registers / 2 : target.registers;
}

}  // namespace wick::cpu
