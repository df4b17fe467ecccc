#include "wick/runtime/huge_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "wick/base/error.h"
#include "wick/runtime/stats.h"

namespace wick::runtime {
namespace {

constexpr int64_t huge_page = 2 << 20;
constexpr int64_t smallest_block = 32 << 10;
// Pages that are never touched cost nothing.
constexpr int64_t slab_bytes = 64 << 20;
// The gap keeps equal arrays from lying at the same place in their pages, where a load from one
// would wait for stores to another.
constexpr int64_t gap = 5 * 64;

Buffer map_slab(int64_t size) {
  const size_t length = static_cast<size_t>(size) + huge_page;
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check<OutOfMemoryError>(start != MAP_FAILED, "cannot allocate {} bytes", size);
  madvise(start, length, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(start) + -reinterpret_cast<uintptr_t>(start) % huge_page, size,
          std::shared_ptr<void>(start, [length](void* all) { munmap(all, length); })};
}

}  // namespace

void advise_pages(void* data, int64_t size, int advice) {
  static const int64_t page = sysconf(_SC_PAGESIZE);
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(data) % page);
  if (size - skipped >= page)
    madvise(static_cast<std::byte*>(data) + skipped, (size - skipped) / page * page, advice);
}

Buffer allocate_lasting(int64_t size) {
  if (size < smallest_block) return Buffer::allocate(size);
  // The slab that this thread is filling goes with the last of its blocks.
  thread_local std::weak_ptr<std::byte> current;
  thread_local int64_t used = 0;
  std::shared_ptr<std::byte> slab = current.lock();
  if (!slab || size > slab_bytes - used) {
    slab = map_slab(std::max(size, slab_bytes)).owner();
    current = slab;
    used = 0;
  }
  std::byte* const data = slab.get() + used;
  used += (size + 63) / 64 * 64 + gap;
  counters().bytes_allocated.fetch_add(size, std::memory_order_relaxed);
  // A block gives its own pages back, since its neighbours may live much longer.
  const auto give_back = [size, slab](void* block) { advise_pages(block, size, MADV_DONTNEED); };
  return {data, size, std::shared_ptr<void>(data, give_back)};
}

}  // namespace wick::runtime
