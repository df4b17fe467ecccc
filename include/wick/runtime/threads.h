// The worker threads that kernels and compilation share.
#pragma once

#include <cstdint>
#include <functional>

namespace wick {

/// How many threads a call may use. The default is `WICK_NUM_THREADS`, else as many as
/// the process's affinity and its control groups allow.
int num_threads();
void set_num_threads(int count);

namespace runtime {

/// Calls `body(begin, end)` on ranges that cover [0, count), shared out in runs of `grain`. A
/// thread takes neighbouring ranges in order. While another caller has the workers, this one works
/// alone.
void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body);

/// While it lives, this thread's loops run on another library's threads, and `num_threads` is their
/// number. Two pools would each spin on the cores that the other needs.
class BorrowedThreads {
 public:
  /// Calls its argument on each of the threads, the calling one too, with the thread's number.
  using Fork = std::function<void(const std::function<void(int)>&)>;

  BorrowedThreads(int count, Fork fork);
  ~BorrowedThreads();
  BorrowedThreads(const BorrowedThreads&) = delete;
  BorrowedThreads& operator=(const BorrowedThreads&) = delete;

  const int count;
  const Fork fork;

 private:
  const BorrowedThreads* previous_;
};

}  // namespace runtime
}  // namespace wick
