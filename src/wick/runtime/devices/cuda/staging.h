// Copies that neither wait for the stream nor read the caller's memory later.
#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <vector>

#include "wick/runtime/devices/cuda/driver.h"

namespace wick::runtime::cuda {

/// They go by way of pinned memory, which is never freed. Each needs the context to be current.
class Staging {
 public:
  void upload(void* to, const void* from, int64_t size);
  /// As `Accelerator::start_download`.
  std::function<void()> start_download(void* to, const void* from, int64_t size);

 private:
  struct Slot {
    void* memory = nullptr;
    /// After the copy that reads it.
    std::shared_ptr<void> is_free;
  };

  std::mutex uploading_;
  std::array<Slot, 32> slots_;
  size_t next_ = 0;

  std::mutex downloading_;
  std::vector<void*> idle_;
};

}  // namespace wick::runtime::cuda
