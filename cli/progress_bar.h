// Shows on a terminal that the command is at work.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "wick/base/progress.h"

namespace wick::cli {

/// While it lives, the standard error shows this thread's progress, if it is a terminal that can
/// erase a line, and from the moment that a second has passed.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Keeps any bar off the terminal while the lock is held.
  static std::unique_lock<std::mutex> erase();

 private:
  void redraw_until_ended();

  Progress progress_;
  Override<Progress*> watched_{Progress::watched(), &progress_};
  bool has_ended_ = false;
  std::condition_variable ending_;
  std::thread drawer_;
};

}  // namespace wick::cli
