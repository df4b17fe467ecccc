// What the host routines share.
#pragma once

#include <algorithm>
#include <span>

#include "wick/runtime/exec/parallel.h"
#include "wick/runtime/host/routines.h"

namespace wick::runtime {

/// `T` may be a pair of the array's elements, as a complex number is.
template <class T>
std::span<T> elements_of(const HostArray& array) {
  return {static_cast<T*>(array.data), array.numel() * size_of(array.dtype) / sizeof(T)};
}

/// The product of all sizes but the last `inner`.
inline int64_t batch_count(const HostArray& array, size_t inner) {
  int64_t count = 1;
  for (size_t dim = 0; dim + inner < array.shape.size(); ++dim) count *= array.shape[dim];
  return count;
}

/// Shares out [0, count) among the threads, if items that take about `cycles` each pay for that.
inline void share_out(int64_t count, int64_t cycles,
                      const std::function<void(int64_t begin, int64_t end)>& body) {
  constexpr int64_t least_share = 30'000;
  parallel_for(count, least_share / std::max<int64_t>(cycles, 1) + 1, body);
}

}  // namespace wick::runtime
