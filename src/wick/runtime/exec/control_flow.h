// Branches and loops as host steps that run the plans of their regions.
#pragma once

#include <vector>

#include "wick/runtime/plan/plan.h"

namespace wick::runtime {

/// `plans` are those of `ir::regions_of(step)`, in that order.
ir::HostFunction control_function(const ir::Host& step, std::vector<Plan> plans);

}  // namespace wick::runtime
