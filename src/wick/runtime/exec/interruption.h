// How a long call can be stopped, as by Ctrl-C.
#pragma once

#include <cstdint>

#include "wick/base/override.h"

namespace wick::runtime {

/// A thread that is in a long call runs `check` ten times a second or so, where no kernel of its
/// is running. What that throws ends the call.
void set_interruption_check(void (*check)());

/// Runs that check when it is due, counting from this object's making, and heeds a `Cancellation`
/// at once. A call takes nanoseconds.
class InterruptionPoint {
 public:
  InterruptionPoint();
  void operator()();

  /// While it lives, new points of this thread never run the check.
  class Pause {
   public:
    Pause();

   private:
    Override<bool> paused_;
  };

 private:
  int64_t due_;
};

}  // namespace wick::runtime
