#include "wick/runtime/exec/huge_pages.h"

#include <algorithm>
#include <array>
#include <map>

#include "wick/base/error.h"
#include "wick/platform/fork.h"
#include "wick/platform/memory.h"
#include "wick/runtime/counters.h"

namespace wick::runtime {
namespace {

constexpr int64_t huge_page = 2 << 20;
constexpr int64_t smallest_block = 32 << 10;
// Pages that are never touched cost nothing.
constexpr int64_t slab_bytes = 64 << 20;
// The gap keeps equal arrays from lying at the same place in their pages, where a load from one
// would wait for stores to another.
constexpr int64_t gap = 5 * 64;

/// Huge pages that are handed out once, from the front.
class Slab {
 public:
  explicit Slab(int64_t size) : mapping_(platform::map_pages(size + 2 * huge_page)) {
    check<OutOfMemoryError>(mapping_ != nullptr, "cannot allocate {} bytes", size);
    platform::prefer_huge_pages(mapping_.get(), size + 2 * huge_page);
    start_ = mapping_.get() + -reinterpret_cast<uintptr_t>(mapping_.get()) % huge_page;
  }

  bool has_room(int64_t size) const { return size <= slab_bytes - used_; }

  std::byte* take(int64_t size) {
    std::byte* const block = start_ + used_;
    used_ += (size + 63) / 64 * 64 + gap;
    const std::scoped_lock lock(mutex_);
    for (std::byte* const page : end_pages(block, size)) ++ends_[page];
    return block;
  }

  /// A block gives its own pages back, since its neighbours may live much longer. The last in a
  /// huge page gives back all of it, or the system would fill it again from the scraps.
  void give_back(std::byte* block, int64_t size) {
    platform::discard_pages(block, size);
    const std::scoped_lock lock(mutex_);
    for (std::byte* const page : end_pages(block, size)) {
      if (--ends_[page] == 0) platform::discard_pages(page, huge_page);
    }
  }

 private:
  static std::array<std::byte*, 2> end_pages(std::byte* block, int64_t size) {
    const auto page_of = [](std::byte* at) {
      return at - reinterpret_cast<uintptr_t>(at) % huge_page;
    };
    return {page_of(block), page_of(block + size - 1)};
  }

  std::shared_ptr<std::byte> mapping_;
  std::byte* start_;
  /// Only the thread that made the slab takes from it.
  int64_t used_ = 0;
  ForkSafeMutex mutex_;
  /// How many ends of living blocks lie in each huge page.
  std::map<std::byte*, int> ends_;
};

}  // namespace

Buffer allocate_lasting(int64_t size) {
  if (size < smallest_block) return Buffer::allocate(size);
  // The slab that this thread is filling goes with the last of its blocks.
  thread_local std::weak_ptr<Slab> current;
  std::shared_ptr<Slab> slab = current.lock();
  if (!slab || !slab->has_room(size))
    current = slab = std::make_shared<Slab>(std::max(size, slab_bytes));
  std::byte* const data = slab->take(size);
  counters().bytes_allocated.fetch_add(size, std::memory_order_relaxed);
  const auto give_back = [size, slab](std::byte* block) { slab->give_back(block, size); };
  return {data, size, std::shared_ptr<std::byte>(data, give_back)};
}

}  // namespace wick::runtime
