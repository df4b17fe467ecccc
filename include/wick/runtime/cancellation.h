// Stops calls from another thread.
#pragma once

#include <atomic>
#include <memory>

#include "wick/base/error.h"

#pragma GCC visibility push(default)

namespace wick {

class CancelledError : public Error {
 public:
  using Error::Error;
};

/// A handle: copies cancel the same calls.
class Cancellation {
 public:
  /// Returns at once. The calls under `run` then throw `CancelledError` between two kernels, and so
  /// do all later ones. One that has no kernel left to start ends as usual.
  void cancel() const { is_cancelled_->store(true, std::memory_order_relaxed); }
  bool is_cancelled() const { return is_cancelled_->load(std::memory_order_relaxed); }

  /// Returns `work()`, in which this thread's calls of models and operators can be cancelled.
  template <class Work>
  auto run(const Work& work) const {
    const Scope scope(*this);
    return work();
  }

  /// Throws if any `run` that this thread is inside has been cancelled.
  static void throw_if_cancelled();

 private:
  struct Scope {
    explicit Scope(const Cancellation& cancellation);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    static const Scope*& innermost();

    std::shared_ptr<const std::atomic<bool>> is_cancelled;
    const Scope* outer;
  };

  std::shared_ptr<std::atomic<bool>> is_cancelled_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace wick

#pragma GCC visibility pop
