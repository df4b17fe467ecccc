// What only the code generator needs to know of a processor.
#pragma once

#include "wick/compiler/target.h"

namespace wick::cpu {

/// Whether LLVM would use its gather instruction.
bool has_fast_gathers(const compiler::Processor& processor);

}  // namespace wick::cpu
