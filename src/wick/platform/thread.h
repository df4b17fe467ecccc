// What the system knows of the calling thread.
#pragma once

#include <cstdint>

namespace wick::platform {

/// No other thread of any process has it.
int64_t thread_number();
bool is_main_thread();

/// Nanoseconds on a steady clock that ticks every few milliseconds, and is very quick to read.
int64_t coarse_time();

/// One turn of a loop that waits for another thread.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace wick::platform
