// From kernel IR to an object file.
#pragma once

#include <string>

#include "wick/backends/cpu/llvm/target.h"
#include "wick/ir/kernel.h"

namespace wick::cpu {

/// The object defines one function, `symbol`, of type `runtime::Code::Entry`.
std::string compile_object(const kir::Kernel& kernel, const std::string& symbol,
                           const Target& target);

}  // namespace wick::cpu
