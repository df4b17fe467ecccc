// What lies behind `stats`.
#pragma once

#include <atomic>
#include <cstdint>

namespace wick::runtime {

struct Counters {
  std::atomic<int64_t> kernels_built;
  std::atomic<int64_t> launches;
  std::atomic<int64_t> bytes_allocated;
};

Counters& counters();

}  // namespace wick::runtime
