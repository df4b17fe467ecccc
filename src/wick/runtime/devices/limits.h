#pragma once

#include <cstdint>

namespace wick::runtime {

/// The most that an accelerator has, or takes.
struct DeviceLimits {
  int64_t memory_bytes = 0;
  int64_t buffer_bytes = 0;
  /// For each group of threads.
  int64_t local_bytes = 0;
  int64_t group_size = 0;
  bool has_float64 = false;
};

}  // namespace wick::runtime
