#include "wick/runtime/exec/interruption.h"

#include <atomic>
#include <ctime>
#include <limits>

namespace wick::runtime {
namespace {

constexpr int64_t period_ns = 100'000'000;
constexpr int64_t never = std::numeric_limits<int64_t>::max();

std::atomic<void (*)()> current_check = nullptr;

int64_t coarse_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

void set_interruption_check(void (*check)()) { current_check = check; }

InterruptionPoint::InterruptionPoint()
    : due_(current_check == nullptr ? never : coarse_now() + period_ns) {}

void InterruptionPoint::operator()() {
  if (due_ == never || coarse_now() < due_) return;
  if (const auto check = current_check.load()) check();
  due_ = coarse_now() + period_ns;
}

}  // namespace wick::runtime
