#include "wick/runtime/exec/workers.h"

#include <charconv>
#include <utility>

#include "wick/base/error.h"
#include "wick/base/settings.h"
#include "wick/platform/cpu_limits.h"
#include "wick/runtime/exec/pool.h"
#include "wick/runtime/threads.h"

namespace wick {
namespace {

int checked_thread_count(int count) {
  check(count >= 1 && count <= runtime::most_threads, "expected 1 to {} threads, but got {}",
        runtime::most_threads, count);
  return count;
}

/// Ray, Dask and torchrun give each of a machine's workers its share in this way. The setting is
/// not wick's own, so one that makes no sense is passed over. Of a list, the first number counts.
int share_of_threads() {
  const std::string text = setting("OMP_NUM_THREADS").value_or("");
  int count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count > 0 ? count : runtime::most_threads;
}

int default_thread_count() {
  if (const auto count = number_setting("WICK_NUM_THREADS")) return checked_thread_count(*count);
  return std::min({platform::usable_cpus(), share_of_threads(), runtime::most_threads});
}

std::atomic<int> requested_threads = 0;
thread_local const Executor* chosen = nullptr;

}  // namespace

int num_threads() {
  if (chosen != nullptr) return chosen->threads();
  if (requested_threads == 0) requested_threads = default_thread_count();
  return requested_threads;
}

void set_num_threads(int count) { requested_threads = checked_thread_count(count); }

Executor::Executor(int threads) : workers_(std::make_shared<runtime::Workers>(threads, nullptr)) {}

Executor::Executor(int threads, Fork fork) {
  check(fork != nullptr, "expected a function that runs the executor's work, but got none");
  workers_ = std::make_shared<runtime::Workers>(threads, std::move(fork));
}

int Executor::threads() const { return workers_->threads; }

namespace runtime {

Workers::Workers(int threads, Executor::Fork fork)
    : threads(checked_thread_count(threads)), fork(std::move(fork)) {}

Workers::~Workers() { abandon_if_forked(); }

std::shared_ptr<Workers> Workers::current() {
  if (chosen != nullptr) return of(*chosen);
  static ForkSafeMutex mutex;
  static constinit std::shared_ptr<Workers> shared;
  const int threads = num_threads();
  std::shared_ptr<Workers> earlier;  // Its threads end after the lock.
  const std::scoped_lock lock(mutex);
  if (!shared || shared->threads != threads)
    earlier = std::exchange(shared, std::make_shared<Workers>(threads, nullptr));
  return shared;
}

Pool& Workers::pool() {
  const std::scoped_lock lock(mutex_);
  abandon_if_forked();
  if (!pool_) pool_ = std::make_unique<Pool>(threads, platform::usable_cpus());
  return *pool_;
}

void Workers::abandon_if_forked() {
  if (std::exchange(fork_depth_, fork_depth()) != fork_depth()) std::ignore = pool_.release();
}

ExecutorScope::ExecutorScope(const std::optional<Executor>& executor)
    : previous_(std::exchange(chosen, executor ? &*executor : chosen)) {}

ExecutorScope::~ExecutorScope() { chosen = previous_; }

}  // namespace runtime
}  // namespace wick
