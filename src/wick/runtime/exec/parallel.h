// Loops that the threads of the present executor share.
#pragma once

#include <cstdint>
#include <functional>

namespace wick::runtime {

/// Calls `body(begin, end)` on ranges that cover [0, count), shared out in runs of `grain`. A
/// thread takes neighbouring ranges in order, and no more threads are woken than there are runs.
void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body);

}  // namespace wick::runtime
