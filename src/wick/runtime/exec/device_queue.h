// The work of one call on an accelerator.
#pragma once

#include "wick/runtime/devices/work.h"
#include "wick/runtime/exec/launch.h"

namespace wick::runtime {

/// It hands the work over in batches, which a driver can replay. The launches share a report of
/// faults, and reading that is put off for as long as can be.
class DeviceQueue {
 public:
  explicit DeviceQueue(Device device) : device_(device) {}

  enum class AfterFault : uint8_t { Run, Skip };

  /// `place` is for a fault's message.
  void add(const BoundLaunch& launch, std::string_view place, AfterFault rule = AfterFault::Run);
  void add(const DeviceProduct& product) { batch_.emplace_back(product); }
  /// Memory that no other call is given before this one's work is in the device's own queue.
  void* allocate(int64_t size);

  /// Hands all over, and throws if a launch so far has reported a fault. For that it waits only
  /// until the last one that could is done, and the device goes on with the rest meanwhile.
  void finish();

 private:
  static constexpr int32_t kinds = 4;

  Device device_;
  std::vector<DeviceWork> batch_;
  std::vector<Buffer> memory_;
  void* report_ = nullptr;
  /// Of the launches that can report, and where the last of them ends in the batch.
  std::vector<std::string_view> places_;
  size_t checking_end_ = 0;
};

/// A host step that gets the addresses which its arrays have on the device, and adds to the queue.
using DeviceRoutine = std::function<void(HostCall&, DeviceQueue&)>;

HostFunction function_on_device(DeviceRoutine routine);
/// Null for any other function.
const DeviceRoutine* device_routine_of(const HostFunction& function);

}  // namespace wick::runtime
