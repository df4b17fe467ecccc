// Kernel IR as the source text of a dialect.
#pragma once

#include <string>

#include "wick/compiler/target.h"
#include "wick/ir/kernel.h"
#include "wick/runtime/plan/code.h"

namespace wick::gpu {

/// Refuses a kernel that needs a dtype which the device lacks.
runtime::Object write_source(const kir::Kernel& kernel, const compiler::Target& target);

}  // namespace wick::gpu
