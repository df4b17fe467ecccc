// How one launch of a plan runs: on the CPU's threads, or in an accelerator's queue.
#pragma once

#include "wick/runtime/plan/plan.h"

namespace wick::runtime {

/// A launch with the values that its expressions have in one call.
struct BoundLaunch {
  const Code& code;
  std::vector<void*>& arrays;
  std::vector<int64_t>& parameters;
  int64_t tasks;
  int64_t scratch_bytes;
  int64_t work;
};

/// How many neighbouring tasks a thread takes at a time; all, if sharing them would not pay.
int64_t grain_of(int64_t tasks, int64_t work, int threads);

void run_tasks(const BoundLaunch& launch);

/// The launches of one call on an accelerator. They share a report of faults, and since reading
/// that waits for them, it is put off for as long as can be.
class DeviceQueue {
 public:
  explicit DeviceQueue(Device device) : device_(device) {}

  /// `place` is for a fault's message. It may add to the launch's arguments.
  void add(const BoundLaunch& launch, std::string_view place);
  /// Throws if a launch so far has reported a fault.
  void raise_faults();

 private:
  static constexpr int32_t kinds = 4;
  Device device_;
  Buffer report_;
  std::vector<std::string_view> places_;
};

}  // namespace wick::runtime
