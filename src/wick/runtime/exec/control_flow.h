// Runs a branch or a loop, by running the plans of its regions.
#pragma once

#include "wick/runtime/plan/plan.h"

namespace wick::runtime {

/// A step's arrays, where they lie.
struct ControlCall {
  Device device;
  std::span<void* const> inputs;
  sym::Bindings& bindings;
  size_t result_count;
  /// Allocates the result with this position, whose size must be known by then.
  std::function<std::span<std::byte>(size_t)> result;
};

void run_control(const Branch& branch, const ControlCall& call);
void run_control(const Loop& loop, const ControlCall& call);

}  // namespace wick::runtime
