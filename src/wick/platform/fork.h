// What keeps the process's shared state usable in a forked child, whose other threads are gone.
#pragma once

#include <atomic>
#include <mutex>

namespace wick {

/// A fork waits until no thread has one of these locked; any number may, and may nest. Nothing that
/// waits for the user's code belongs inside, since the forking thread may hold Python's lock.
struct ForkDelay {
  static void lock();
  static void unlock();
};

/// How many forks lie between the first process that used wick and this one.
int fork_depth();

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

/// A static object that is made at its first use, and never destroyed. The language's own guard
/// would stay locked for ever in a child that is forked meanwhile.
template <class T>
class Lazy {
 public:
  template <class Make>
  T& get(const Make& make) {
    if (T* const made = made_) return *made;
    const std::scoped_lock lock(mutex_);
    if (made_ == nullptr) made_ = new T(make());
    return *made_;
  }

 private:
  std::atomic<T*> made_ = nullptr;
  ForkSafeMutex mutex_;
};

}  // namespace wick
