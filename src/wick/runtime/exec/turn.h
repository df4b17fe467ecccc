// One call's use of its executor, from its first parallel loop to its end.
#pragma once

#include "wick/runtime/exec/pool.h"
#include "wick/runtime/exec/workers.h"

namespace wick::runtime {

class Turn {
 public:
  /// Roughly the cycles that the call has left. It is asked only if all the CPUs are taken.
  using Estimate = std::function<int64_t()>;

  /// With no estimate it never waits. Inside another, it leaves all to that.
  explicit Turn(Estimate estimate = {});
  ~Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  /// How many threads, of those wanted, the next `fork` can have. It may wait for a CPU.
  static int claim(int wanted);
  /// Runs `work` with the numbers below that, or with as many of them as it takes.
  static void fork(const Executor::Work& work);

  /// While it lives, the thread is outside its turn: it runs a user's code, which may block, or may
  /// call a model that has another executor.
  class Pause {
   public:
    Pause();
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    Turn* paused_;
  };

 private:
  std::chrono::nanoseconds patience() const;

  Estimate estimate_;
  std::shared_ptr<Workers> workers_;
  std::optional<Pool::Caller> caller_;
  Pool::Crew crew_;
};

}  // namespace wick::runtime
