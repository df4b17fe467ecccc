// Which strides between lanes are cheap, as the schedules and the code generator must agree.
#pragma once

#include <cstdlib>

#include "wick/sym/sym.h"

namespace wick::cpu {

/// Whether lanes this far apart are neither one element nor neighbours.
inline bool is_spread(const Sym& stride) { return !stride.is(0) && !stride.is(1); }

/// Whether lanes this far apart are loaded as whole vectors and shuffled, and not one by one.
inline bool is_shuffled(const Sym& stride) {
  return stride.is_constant() && is_spread(stride) && std::abs(stride.value()) <= 4;
}

}  // namespace wick::cpu
