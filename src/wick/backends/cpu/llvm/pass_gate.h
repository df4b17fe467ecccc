// Leaves one of LLVM's passes out for one kernel, which its C interface cannot.
#pragma once

#include <llvm-c/Types.h>

namespace wick::cpu {

/// For all that is compiled in this context.
void skip_strength_reduction(LLVMContextRef context);

}  // namespace wick::cpu
