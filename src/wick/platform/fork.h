// What keeps the process's shared state usable in a forked child, whose other threads are gone.
#pragma once

#include <mutex>

namespace wick {

/// A fork waits until no thread has one of these locked; any number may, and may nest. Nothing that
/// waits for the user's code belongs inside, since the forking thread may hold Python's lock.
struct ForkDelay {
  static void lock();
  static void unlock();
};

/// A mutex that is never held across a fork.
class ForkSafeMutex {
 public:
  void lock() {
    ForkDelay::lock();
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    ForkDelay::unlock();
  }

 private:
  std::mutex mutex_;
};

}  // namespace wick
