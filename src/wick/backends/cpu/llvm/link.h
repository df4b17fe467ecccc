// Links an object file ahead of time, so that loading a kernel takes neither LLVM nor ELF.
#pragma once

#include <string_view>

#include "wick/runtime/plan/code.h"

namespace wick::cpu {

/// From position-independent ELF for x86-64 or AArch64, which defines just the function `name`.
runtime::Object link(std::string_view file, const std::string& name);

}  // namespace wick::cpu
