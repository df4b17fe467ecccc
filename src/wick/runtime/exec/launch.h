// How one launch of a plan runs: on the CPU's threads, or in an accelerator's queue.
#pragma once

#include <array>
#include <bitset>
#include <string_view>
#include <vector>

#include "wick/runtime/plan/plan.h"
#include "wick/sym/node.h"

namespace wick::runtime {

/// Evaluates expressions, and remembers the latest: a model's layers repeat the same few.
class Sizes {
 public:
  explicit Sizes(const sym::Bindings& bindings) : bindings_(bindings) {}

  int64_t operator()(const Sym& expression) {
    if (expression.is_constant()) return expression.value();
    const uint64_t hash = sym::hash_of(expression);
    const size_t slot = (hash >> 32) % slots;
    if (!filled_[slot] || entries_[slot].hash != hash)
      entries_[slot] = {hash, bindings_.evaluate(expression)};
    filled_[slot] = true;
    return entries_[slot].value;
  }
  void forget() { filled_.reset(); }

 private:
  static constexpr size_t slots = 256;
  struct Entry {
    uint64_t hash;
    int64_t value;
  };
  const sym::Bindings& bindings_;
  std::bitset<slots> filled_;
  std::array<Entry, slots> entries_;
};

/// The report that the launches of one call share. Reading it waits for them, so that is put off
/// for as long as can be.
class DeviceFaults {
 public:
  explicit DeviceFaults(Device device) : device_(device) {}

  /// Adds the report, and the number that stands for this place, to a launch's arguments.
  void attach(std::string_view place, std::vector<void*>& arrays, std::vector<int64_t>& parameters);
  /// Throws if a launch so far has reported a fault.
  void raise();

 private:
  static constexpr int32_t kinds = 4;
  Device device_;
  Buffer report_;
  std::vector<std::string_view> places_;
};

void enqueue(const Launch& launch, std::vector<void*>& arrays, Sizes& sizes, Device device,
             DeviceFaults& faults, std::string_view place);

void run_tasks(const Launch& launch, void* const* arrays, Sizes& sizes);

}  // namespace wick::runtime
