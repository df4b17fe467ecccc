// Each thread starts on its own share of a loop and then takes from the far end of the others'.
// The caller never waits for a worker to arrive, only for work that one has already taken.
#include "wick/runtime/threads.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "wick/base/error.h"
#include "wick/base/settings.h"
#include "wick/platform/cpu_limits.h"

namespace wick {
namespace {

using Body = std::function<void(int64_t, int64_t)>;

constexpr int most_threads = 1024;
// Long enough to bridge the gaps within a call and between back-to-back calls.
constexpr std::chrono::microseconds spin_time{300};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// A range of pieces, packed so that either end can be taken with one atomic operation.
class alignas(64) Share {
 public:
  void reset(uint64_t begin, uint64_t end) {
    range_.store(begin << 32 | end, std::memory_order_release);
  }

  std::optional<int64_t> take(bool from_front) {
    uint64_t range = range_.load(std::memory_order_relaxed);
    while (true) {
      const uint64_t begin = range >> 32;
      const uint64_t end = range & 0xffffffff;
      if (begin >= end) return std::nullopt;
      const uint64_t rest = from_front ? range + (uint64_t{1} << 32) : range - 1;
      if (range_.compare_exchange_weak(range, rest, std::memory_order_acquire))
        return from_front ? begin : end - 1;
    }
  }

 private:
  std::atomic<uint64_t> range_;
};

/// One loop at a time, shared out among threads that may arrive late or not at all.
class SharedLoop {
 public:
  explicit SharedLoop(int threads) : shares_(threads) {}

  int size() const { return static_cast<int>(shares_.size()); }

  void start(int64_t count, int64_t grain, const Body& body) {
    job_ = {count, grain, &body};
    const int64_t pieces = (count + grain - 1) / grain;
    unfinished_.store(pieces, std::memory_order_relaxed);
    for (int i = 0; i < size(); ++i)
      shares_[i].reset(pieces * i / size(), pieces * (i + 1) / size());
  }

  void work(int self) {
    int64_t finished = 0;
    for (int i = 0; i < size(); ++i) {
      // Holding a piece keeps the job alive, so it is read only after one is taken.
      while (const std::optional<int64_t> piece = shares_[(self + i) % size()].take(i == 0)) {
        try {
          (*job_.body)(*piece* job_.grain, std::min((*piece + 1) * job_.grain, job_.count));
        } catch (...) {
          const std::scoped_lock lock(error_mutex_);
          error_ = std::current_exception();
        }
        ++finished;
      }
    }
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }

  void finish() {
    for (int spins = 0; unfinished_.load(std::memory_order_acquire) != 0; ++spins) {
      spins < 2000 ? relax() : std::this_thread::yield();
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  struct Job {
    int64_t count;
    int64_t grain;
    const Body* body;
  } job_{};
  std::vector<Share> shares_;
  alignas(64) std::atomic<int64_t> unfinished_;
  std::mutex error_mutex_;
  std::exception_ptr error_;
};

class Pool {
 public:
  explicit Pool(int threads) : loop_(threads) {
    workers_.reserve(threads);
    try {
      for (int self = 1; self < threads; ++self)
        workers_.emplace_back([this, self] { serve(self); });
    } catch (const std::exception&) {
      // The system allows no more threads. The others take their shares.
    }
    runtime::spread_over_usable_cpus(workers_);
  }

  ~Pool() {
    stopping_ = true;
    announce();
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  int size() const { return loop_.size(); }

  void run(int64_t count, int64_t grain, const Body& body) {
    loop_.start(count, grain, body);
    announce();
    loop_.work(0);
    loop_.finish();
  }

 private:
  void announce() {
    ++epoch_;
    if (sleepers_ > 0) epoch_.notify_all();
  }

  void serve(int self) {
    uint32_t seen = 0;
    while (!stopping_) {
      const auto deadline = std::chrono::steady_clock::now() + spin_time;
      for (int spins = 1; epoch_.load(std::memory_order_relaxed) == seen; ++spins) {
        relax();
        if (spins % 64 != 0 || std::chrono::steady_clock::now() < deadline) continue;
        ++sleepers_;
        epoch_.wait(seen);
        --sleepers_;
      }
      seen = epoch_;
      loop_.work(self);
    }
  }

  SharedLoop loop_;
  alignas(64) std::atomic<uint32_t> epoch_;
  std::atomic<int> sleepers_;
  std::atomic<bool> stopping_;
  std::vector<std::jthread> workers_;
};

int checked_thread_count(int count) {
  check(count >= 1 && count <= most_threads, "expected 1 to {} threads, but got {}", most_threads,
        count);
  return count;
}

int default_thread_count() {
  if (const auto count = number_setting("WICK_NUM_THREADS")) return checked_thread_count(*count);
  return std::min(runtime::usable_cpus(), most_threads);
}

std::atomic<int> requested_threads = 0;
std::atomic_flag pool_in_use;
// Never destroyed at exit, when other threads may still be in a call.
Pool* pool = nullptr;

thread_local const runtime::BorrowedThreads* borrowed = nullptr;

/// A forked child has none of the workers, so it starts its own.
void forget_pool() {
  pool = nullptr;
  pool_in_use.clear();
}

[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, forget_pool);

}  // namespace

runtime::BorrowedThreads::BorrowedThreads(int count, Fork fork)
    : count(checked_thread_count(count)),
      fork(std::move(fork)),
      previous_(std::exchange(borrowed, this)) {}

runtime::BorrowedThreads::~BorrowedThreads() { borrowed = previous_; }

int num_threads() {
  if (borrowed != nullptr) return borrowed->count;
  if (requested_threads == 0) requested_threads = default_thread_count();
  return requested_threads;
}

void set_num_threads(int count) { requested_threads = checked_thread_count(count); }

void runtime::parallel_for(int64_t count, int64_t grain, const Body& body) {
  const int threads = num_threads();
  if (count <= grain || threads == 1 || pool_in_use.test_and_set(std::memory_order_acquire)) {
    if (count > 0) body(0, count);
    return;
  }
  const struct Release {
    ~Release() { pool_in_use.clear(std::memory_order_release); }
  } release;
  grain = std::max(grain, (count >> 30) + 1);
  if (borrowed != nullptr) {
    SharedLoop loop(threads);
    loop.start(count, grain, body);
    borrowed->fork([&](int self) { loop.work(self); });
    return loop.finish();
  }
  if (pool == nullptr || pool->size() != threads) delete std::exchange(pool, new Pool(threads));
  pool->run(count, grain, body);
}

}  // namespace wick
