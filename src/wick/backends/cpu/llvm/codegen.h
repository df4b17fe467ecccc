// From kernel IR to machine code.
#pragma once

#include <string>

#include "wick/backends/cpu/vectors.h"
#include "wick/ir/kernel.h"
#include "wick/runtime/plan/code.h"

namespace wick::cpu {

runtime::Object compile_object(const kir::Kernel& kernel, const std::string& name,
                               const Target& target);

}  // namespace wick::cpu
