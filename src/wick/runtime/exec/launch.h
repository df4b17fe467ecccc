// How one launch of a plan runs on the CPU's threads.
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

void throw_if(const FaultReport& report);

}  // namespace wick::runtime
