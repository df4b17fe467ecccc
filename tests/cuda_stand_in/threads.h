// What the stand-in and a kernel that was compiled for it know of each other.
#pragma once

namespace stand_in {

constexpr unsigned warp_size = 32;
constexpr unsigned shared_bytes = 48 << 10;

struct Threads {
  unsigned block, thread;
  /// Each returns once the whole block, or the whole warp, has called it.
  void (*meet_block)();
  void (*meet_warp)();
  /// Where the threads of a warp show each other their registers.
  unsigned long shown[warp_size][3];
  alignas(16) unsigned char shared[shared_bytes + 4096];
};

using Entry = void (*)(Threads* threads, const unsigned long* arguments);

}  // namespace stand_in
