// The time that each step of a call takes.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "wick/base/override.h"

namespace wick::runtime {

/// While it lives, it records the steps of the plans that this thread runs.
class Profile {
 public:
  using Clock = std::chrono::steady_clock;

  struct Event {
    /// The operators in the step.
    std::string name;
    Clock::time_point start;
    Clock::duration duration;
    /// 0 unless arithmetic is what bounds the step.
    int64_t flops;
    /// The size of the arrays that it reads and writes.
    int64_t bytes;
    /// A launch's tasks and their estimated cycles; 0 for any other step.
    int64_t tasks;
    int64_t work;
  };

  Profile();
  ~Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  static Profile* current();

  /// While it lives, this thread records nothing.
  class Pause {
   public:
    Pause();

   private:
    Override<Profile*> none_;
  };

  std::vector<Event> events;

 private:
  Profile* previous_;
};

}  // namespace wick::runtime
