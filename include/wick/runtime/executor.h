// The threads that a model's calls run on.
#pragma once

#include <functional>
#include <memory>

namespace wick::runtime {
class Workers;
}

#pragma GCC visibility push(default)

namespace wick {

/// A handle: copies share the threads, so several models may have one executor. Results do not
/// depend on it.
class Executor {
 public:
  using Work = std::function<void(int)>;
  /// Calls `work` with each number below `count`, on any threads and in any order, and returns when
  /// all those calls have. They never wait for one another, and never throw.
  using Fork = std::function<void(int count, const Work& work)>;

  /// Each call may use this many threads: the calling one, and workers that start when they are
  /// first needed. Calls that arrive together share those.
  explicit Executor(int threads);
  /// The application's own threads, of which no `count` asks for more than this many. Each thread
  /// that calls a model may call `fork`.
  Executor(int threads, Fork fork);

  int threads() const;

 private:
  friend class runtime::Workers;

  std::shared_ptr<runtime::Workers> workers_;
};

}  // namespace wick

#pragma GCC visibility pop
