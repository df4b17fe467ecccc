// Proofs of inequalities, from ranges, loop bounds and the current assumptions.
#pragma once

#include "wick/sym/sym.h"

namespace wick::sym {

/// Sound but not complete: false means "not proved". Its effort is bounded.
bool proves_non_negative(const Sym& expression);

}  // namespace wick::sym
