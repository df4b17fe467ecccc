// Memory for what kernels read at every call: packed weights and the workspace.
#pragma once

#include "wick/runtime/buffer.h"

namespace wick::runtime {

/// As `Buffer::allocate`, but all except small blocks lie side by side in huge pages. Those spare
/// the address translations, and spread an array evenly over the cache's sets.
Buffer allocate_lasting(int64_t size);

}  // namespace wick::runtime
