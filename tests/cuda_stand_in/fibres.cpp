// Runs a grid, with a fibre for each thread of a block. A warp goes as far as it can before the
// next begins, so a barrier that is missing gives wrong results.
#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "stand_in.h"

extern "C" void switch_stacks(void** from, void* to);
asm(R"(
  .text
  .hidden switch_stacks
switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");

namespace stand_in {
namespace {

enum class Stop : uint8_t { AtWarp, AtBlock, AtEnd };

struct Fibre {
  // An odd size keeps the stacks out of each other's cache sets.
  alignas(16) std::array<void*, 8200> stack;
  void* top;
  Stop stop;
};

constexpr unsigned char poison = 0xff;

Threads threads;
std::array<Fibre, 1024> fibres;
void* scheduler;
Entry entry;
const unsigned long* arguments;

void stop(Stop where) {
  Fibre& own = fibres[threads.thread];
  own.stop = where;
  switch_stacks(&own.top, scheduler);
}

void run_thread() {
  entry(&threads, arguments);
  stop(Stop::AtEnd);
}

/// Until it meets the block or ends.
Stop run_warp(unsigned first, unsigned end) {
  do {
    for (threads.thread = first; threads.thread < end; ++threads.thread) {
      switch_stacks(&scheduler, fibres[threads.thread].top);
      require(fibres[threads.thread].stop == fibres[first].stop, "a warp's threads do not meet");
    }
  } while (fibres[first].stop == Stop::AtWarp);
  return fibres[first].stop;
}

void run_block(unsigned count) {
  for (Fibre& fibre : std::span(fibres).first(count)) {
    // Six registers, where to go on, and the place of a return address.
    fibre.stack.end()[-2] = reinterpret_cast<void*>(run_thread);
    fibre.top = &fibre.stack.end()[-8];
  }
  do {
    for (unsigned first = 0; first < count; first += warp_size) {
      const Stop reached = run_warp(first, std::min(first + warp_size, count));
      require(reached == fibres[0].stop, "only some of a block's threads reach a barrier");
    }
  } while (fibres[0].stop != Stop::AtEnd);
}

}  // namespace

void run_grid(const Kernel& kernel, unsigned blocks, unsigned count, unsigned shared,
              const std::vector<unsigned long>& given) {
  entry = kernel.entry;
  arguments = given.data();
  threads.meet_block = [] { stop(Stop::AtBlock); };
  threads.meet_warp = [] { stop(Stop::AtWarp); };
  std::ranges::fill(threads.shared, poison);
  for (threads.block = 0; threads.block < blocks; ++threads.block) {
    std::memset(threads.shared, poison, shared);
    if (kernel.has_meetings) {
      run_block(count);
    } else {
      for (threads.thread = 0; threads.thread < count; ++threads.thread) entry(&threads, arguments);
    }
  }
  require(std::ranges::all_of(std::span(threads.shared).subspan(shared),
                              [](unsigned char byte) { return byte == poison; }),
          "{} writes past its {} bytes of shared memory", kernel.name, shared);
}

}  // namespace stand_in
