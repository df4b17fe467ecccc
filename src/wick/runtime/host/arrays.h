// What the functions of host steps share.
#pragma once

#include <algorithm>
#include <span>

#include "wick/ir/host_call.h"
#include "wick/runtime/threads.h"

namespace wick {

/// `T` may be a pair of the array's elements, as a complex number is.
template <class T>
std::span<T> elements_of(const ir::HostArray& array) {
  return {static_cast<T*>(array.data), array.numel() * size_of(array.dtype) / sizeof(T)};
}

/// The product of all sizes but the last `inner`.
inline int64_t batch_count(const ir::HostArray& array, size_t inner) {
  int64_t count = 1;
  for (size_t dim = 0; dim + inner < array.shape.size(); ++dim) count *= array.shape[dim];
  return count;
}

/// Shares out [0, count) among the threads, if items that take about `cycles` each pay for that.
inline void share_out(int64_t count, int64_t cycles,
                      const std::function<void(int64_t begin, int64_t end)>& body) {
  constexpr int64_t least_share = 30'000;
  const int64_t grain = least_share / std::max<int64_t>(cycles, 1) + 1;
  if (count > grain) return runtime::parallel_for(count, grain, body);
  if (count > 0) body(0, count);
}

}  // namespace wick
