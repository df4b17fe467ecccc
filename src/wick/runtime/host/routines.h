// wick's own routines. Each file lists its own, with the attributes that they take.
#pragma once

#include <map>

#include "wick/runtime/host/call.h"

namespace wick::runtime {

using Routines = std::map<std::string, Routine, std::less<>>;

Routines scalar_routines();
Routines ranking_routines();
Routines element_routines();
Routines matrix_routines();
Routines fourier_routines();
Routines sampling_routines();
Routines box_routines();

}  // namespace wick::runtime
