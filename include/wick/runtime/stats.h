// Running totals of the work that this process has done.
#pragma once

#include <atomic>
#include <cstdint>

namespace wick {

struct Stats {
  /// Kernels compiled or read from the disk cache.
  int64_t kernels_built = 0;
  int64_t launches = 0;
  /// Bytes asked for, whether they came from a cache or from the system.
  int64_t bytes_allocated = 0;
};

Stats stats();

namespace runtime {

struct Counters {
  std::atomic<int64_t> kernels_built;
  std::atomic<int64_t> launches;
  std::atomic<int64_t> bytes_allocated;
};

Counters& counters();

}  // namespace runtime
}  // namespace wick
