// The facts about a processor that schedules and code depend on.
#pragma once

#include <cstdint>
#include <string>

#include "wick/base/dtype.h"
#include "wick/sym/sym.h"

namespace wick::cpu {

inline constexpr int64_t cache_line = 64;

struct Target {
  std::string triple;
  std::string cpu;
  std::string features;
  bool has_avx512 = false;
  /// It has instructions that convert float16.
  bool converts_halves = true;
  /// float32 elements in a vector register. Vectors of every dtype have a multiple of this.
  int64_t lanes = 4;
  int64_t registers = 16;
  int64_t l2_bytes = 1 << 20;
  /// Vector indices are 64 bits wide even where 32 would do.
  bool wide_indices = false;
  /// Convolutions may use Winograd's method, which rounds differently from the direct sum.
  bool winograd = true;

  /// The widest loop that is worth having, at several registers to a value.
  int64_t most_lanes() const { return lanes > 8 ? 2 * lanes : 4 * lanes; }
  /// For a loop of this length: as wide as it fills, which hides the latency of long chains.
  int64_t lanes_for(const Sym& count) const;
  /// How many vectors of this dtype the registers hold.
  int64_t vectors(DType dtype) const { return dtype == DType::Float64 ? registers / 2 : registers; }
};

/// This machine, narrowed by `WICK_CPU`, `WICK_INDEX_BITS` and `WICK_WINOGRAD`.
const Target& host_target();

}  // namespace wick::cpu
