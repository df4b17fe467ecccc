// The CPU back end. In a build without it, each of these throws.
#pragma once

#include "wick/compiler/backend.h"

namespace wick::cpu {

const compiler::Backend& backend();

/// By LLVM's name, such as "znver4" or "neoverse-v1", or as "avx2", "avx512-vnni" or "neon".
compiler::Processor processor_named(std::string_view name);

/// With only those of its instructions that the runtime can test for, and those tests as `needs`.
compiler::Processor portable(const compiler::Processor& processor);

/// The one that this runs on, less these features of LLVM's and all that need them.
compiler::Processor own_processor(std::string_view without = {});

}  // namespace wick::cpu
