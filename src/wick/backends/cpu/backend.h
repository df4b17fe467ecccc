// The CPU back end.
#pragma once

#include "wick/compiler/backend.h"

namespace wick::cpu {

const compiler::Backend& backend();

}  // namespace wick::cpu
