// A device with memory and a queue of its own. Its memory has addresses, which mean nothing to the
// host but can be offset and compared like any others. Work runs in the order that it was asked
// for.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "wick/runtime/buffer.h"
#include "wick/runtime/device.h"
#include "wick/runtime/devices/limits.h"

namespace wick::runtime {

/// A kernel that an accelerator has built, which stays loaded while a shared pointer to it lives.
using DeviceKernel = std::shared_ptr<void>;

struct DeviceLaunch {
  std::span<void* const> arrays;
  std::span<const int64_t> parameters;
  int64_t groups;
  int64_t group_size;
  /// For each group.
  int64_t local_bytes;
};

/// Safe to use from many threads.
class Accelerator {
 public:
  Accelerator(Device device, DeviceLimits limits) : device(device), limits(limits) {}
  virtual ~Accelerator() = default;
  Accelerator(const Accelerator&) = delete;
  Accelerator& operator=(const Accelerator&) = delete;

  /// What is freed is kept for later calls. The queue's order makes that safe while it is in use.
  Buffer allocate(int64_t size);

  /// The source may change as soon as this returns.
  virtual void upload(void* to, const void* from, int64_t size) = 0;
  /// Waits.
  virtual void download(void* to, const void* from, int64_t size) = 0;
  virtual void copy(void* to, const void* from, int64_t size) = 0;
  virtual void wait() = 0;

  /// The kernels of these names in one text.
  virtual std::vector<DeviceKernel> build(const std::string& source,
                                          const std::vector<std::string>& names) = 0;
  virtual void launch(void* kernel, const DeviceLaunch& launch) = 0;

  const Device device;
  const DeviceLimits limits;

 private:
  /// Null if there is no room.
  virtual void* acquire(int64_t size) = 0;
  virtual void release(void* address) = 0;

  void* take(int64_t size);
  void give_back(void* address, int64_t size);

  std::mutex idle_mutex_;
  /// By size.
  std::multimap<int64_t, void*> idle_;
  int64_t idle_bytes_ = 0;
};

/// Opens it at the first call. Throws if its driver or the device is missing.
Accelerator& accelerator(Device device);

// These serve the host too.

Buffer allocate_on(Device device, int64_t size);
void copy_memory(Device to_device, void* to, Device from_device, const void* from, int64_t size);
Buffer copy_to(Device to_device, Device from_device, const void* from, int64_t size);

}  // namespace wick::runtime
