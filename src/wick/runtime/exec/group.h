// Shares out the tiles of a group.
#pragma once

#include "wick/runtime/plan/plan.h"

namespace wick::runtime {

/// Of several tiles that fail, it throws the first one's error, whichever thread ran that.
void run_group(const Group& group, std::span<void* const> arrays, const sym::Bindings& outside);

}  // namespace wick::runtime
