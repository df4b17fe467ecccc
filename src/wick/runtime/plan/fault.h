// What a kernel can report.
#pragma once

#include <cstdint>

namespace wick::runtime {

enum class Fault : uint8_t { IndexOutOfRange = 1, DivisionByZero = 2 };

/// What a kernel's first failed check leaves behind.
struct FaultReport {
  /// A `Fault`, or 0.
  int64_t fault = 0;
  int64_t index = 0;
  int64_t bound = 0;
};

}  // namespace wick::runtime
