// Running totals of the work that this process has done.
#pragma once

#include <cstdint>

#pragma GCC visibility push(default)

namespace wick {

struct Stats {
  /// Kernels compiled or read from the disk cache.
  int64_t kernels_built = 0;
  int64_t launches = 0;
  /// Bytes asked for, whether they came from a cache or from the system.
  int64_t bytes_allocated = 0;
};

Stats stats();

}  // namespace wick

#pragma GCC visibility pop
