// The worker threads that kernels and compilation share.
#pragma once

#include <cstdint>
#include <functional>

namespace wick {

/// How many threads a call may use. The default is `WICK_NUM_THREADS`, else the CPUs allowed.
int num_threads();
void set_num_threads(int count);

namespace runtime {

/// Calls `body(begin, end)` on ranges that cover [0, count), shared out in runs of `grain`. A
/// thread takes neighbouring ranges in order. While another caller has the workers, this one works
/// alone.
void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body);

}  // namespace runtime
}  // namespace wick
