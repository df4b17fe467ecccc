// The inside of an executor, and which one serves this thread.
#pragma once

#include <optional>

#include "wick/platform/fork.h"
#include "wick/runtime/executor.h"

namespace wick::runtime {

inline constexpr int most_threads = 1024;

class Pool;

class Workers {
 public:
  Workers(int threads, Executor::Fork fork);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  static const std::shared_ptr<Workers>& of(const Executor& executor) { return executor.workers_; }
  /// Those of the innermost `ExecutorScope`, or else the process's.
  static std::shared_ptr<Workers> current();

  /// Started at its first use, and again in a forked child, which has none of its threads.
  Pool& pool();

  const int threads;
  /// If there is one, it serves in place of the pool.
  const Executor::Fork fork;

 private:
  void abandon_if_forked();

  ForkSafeMutex mutex_;
  std::unique_ptr<Pool> pool_;
  int fork_depth_ = 0;
};

/// While it lives, this thread's loops run on the executor, and `num_threads` is its number. With
/// none, nothing changes.
class ExecutorScope {
 public:
  explicit ExecutorScope(const std::optional<Executor>& executor);
  ~ExecutorScope();
  ExecutorScope(const ExecutorScope&) = delete;
  ExecutorScope& operator=(const ExecutorScope&) = delete;

 private:
  const Executor* previous_;
};

}  // namespace wick::runtime
