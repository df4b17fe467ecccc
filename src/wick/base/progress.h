// How far a long job has come, for a watcher on another thread.
#pragma once

#include <atomic>
#include <cstdint>

#include "wick/base/override.h"

namespace wick {

struct Progress {
  /// Null between stages.
  std::atomic<const char*> stage = nullptr;
  std::atomic<int64_t> done = 0;
  std::atomic<int64_t> total = 0;

  /// Where this thread reports; null if nobody watches.
  static Progress*& watched();
};

/// A part of a job, in `total` steps. Stages inside it are not reported.
class Stage {
 public:
  /// `name` is a literal.
  Stage(const char* name, int64_t total);
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  /// Any thread may call it.
  void advance(int64_t steps = 1) const {
    if (progress_ != nullptr) progress_->done += steps;
  }

 private:
  Progress* progress_ = Progress::watched();
  Override<Progress*> hidden_{Progress::watched(), nullptr};
};

}  // namespace wick
