#include "wick/runtime/devices/cuda/staging.h"

#include <algorithm>
#include <cstring>

namespace wick::runtime::cuda {
namespace {

constexpr int64_t upload_bytes = 1 << 20;
constexpr int64_t download_bytes = 64;

}  // namespace

void Staging::upload(void* to, const void* from, int64_t size) {
  const std::scoped_lock lock(uploading_);
  for (int64_t done = 0; done < size; done += upload_bytes) {
    Slot& slot = slots_[next_++ % slots_.size()];
    if (slot.memory == nullptr) perform(api().cuMemHostAlloc, &slot.memory, upload_bytes, 0);
    if (slot.is_free) perform(api().cuEventSynchronize, slot.is_free.get());
    const int64_t part = std::min(upload_bytes, size - done);
    std::memcpy(slot.memory, static_cast<const std::byte*>(from) + done, part);
    perform(api().cuMemcpyHtoDAsync_v2, on_device(to) + done, slot.memory, part, default_stream);
    slot.is_free = recorded_event(EventWithoutTiming);
  }
}

std::function<void()> Staging::start_download(void* to, const void* from, int64_t size) {
  invariant(size <= download_bytes, "a download that is completed later is small");
  const auto take = [&] {
    const std::scoped_lock lock(downloading_);
    void* memory = nullptr;
    if (idle_.empty()) {
      perform(api().cuMemHostAlloc, &memory, download_bytes, 0);
    } else {
      memory = idle_.back();
      idle_.pop_back();
    }
    return memory;
  };
  const std::shared_ptr<void> slot(take(), [this](void* memory) {
    const std::scoped_lock lock(downloading_);
    idle_.push_back(memory);
  });
  perform(api().cuMemcpyDtoHAsync_v2, slot.get(), on_device(from), size, default_stream);
  return [=, is_done = recorded_event(EventWithoutTiming)] {
    perform(api().cuEventSynchronize, is_done.get());
    std::memcpy(to, slot.get(), size);
  };
}

}  // namespace wick::runtime::cuda
