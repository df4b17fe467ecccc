// Machine code for kernels: from memory, from the disk cache, or newly compiled.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "wick/backends/cpu/vectors.h"
#include "wick/ir/kernel.h"
#include "wick/runtime/plan/code.h"

namespace wick::cpu {

/// Compiles in parallel. A kernel's code is unloaded when nothing refers to it any more.
std::vector<std::shared_ptr<const runtime::Code>> build_kernels(
    std::span<const kir::Kernel> kernels, const Target& target);

}  // namespace wick::cpu
