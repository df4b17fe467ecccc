#include "wick/runtime/exec/interruption.h"

#include <atomic>
#include <limits>

#include "wick/platform/thread.h"
#include "wick/runtime/cancellation.h"

namespace wick::runtime {
namespace {

constexpr int64_t period_ns = 100'000'000;
constexpr int64_t never = std::numeric_limits<int64_t>::max();

std::atomic<void (*)()> current_check = nullptr;
thread_local bool is_paused = false;

}  // namespace

void set_interruption_check(void (*check)()) { current_check = check; }

InterruptionPoint::InterruptionPoint()
    : due_(current_check == nullptr || is_paused ? never : platform::coarse_time() + period_ns) {
  Cancellation::throw_if_cancelled();
}

InterruptionPoint::Pause::Pause() : paused_(is_paused, true) {}

void InterruptionPoint::operator()() {
  Cancellation::throw_if_cancelled();
  if (due_ == never || platform::coarse_time() < due_) return;
  if (const auto check = current_check.load()) check();
  due_ = platform::coarse_time() + period_ns;
}

}  // namespace wick::runtime
