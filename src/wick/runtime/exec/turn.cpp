#include "wick/runtime/exec/turn.h"

#include <algorithm>
#include <utility>

namespace wick::runtime {
namespace {

// Taking turns keeps the caches warm and the slowest calls short. But a call waits for only about
// twenty times as long as it will take.
constexpr int64_t nanoseconds_for_each_cycle = 5;
constexpr std::chrono::nanoseconds longest_wait = std::chrono::seconds(1);

thread_local Turn* outermost = nullptr;

}  // namespace

Turn::Turn(Estimate estimate) : estimate_(std::move(estimate)) {
  if (outermost == nullptr) outermost = this;
}

Turn::~Turn() {
  if (outermost == this) outermost = nullptr;
}

std::chrono::nanoseconds Turn::patience() const {
  const int64_t most_cycles = longest_wait.count() / nanoseconds_for_each_cycle;
  const int64_t cycles = estimate_ ? std::min(estimate_(), most_cycles) : 0;
  return std::chrono::nanoseconds(cycles * nanoseconds_for_each_cycle);
}

int Turn::claim(int wanted) {
  Turn& turn = *outermost;
  if (!turn.workers_) turn.workers_ = Workers::current();
  if (turn.workers_->fork) {
    turn.crew_.count = turn.workers_->threads - 1;
  } else {
    if (!turn.caller_) turn.caller_.emplace(turn.workers_->pool(), [&] { return turn.patience(); });
    turn.crew_ = turn.caller_->crew();
  }
  turn.crew_.count = std::min(turn.crew_.count, wanted - 1);
  return 1 + turn.crew_.count;
}

void Turn::fork(const Executor::Work& work) {
  Turn& turn = *outermost;
  if (turn.caller_) return turn.caller_->run(turn.crew_, work);
  turn.workers_->fork(1 + turn.crew_.count, work);
  work(0);  // Nothing is left, unless the application has failed to run the work.
}

Turn::Pause::Pause() : paused_(std::exchange(outermost, nullptr)) {
  if (paused_ != nullptr) paused_->caller_.reset();
}

Turn::Pause::~Pause() { outermost = paused_; }

}  // namespace wick::runtime
