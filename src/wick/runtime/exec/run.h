// Runs plans.
#pragma once

#include "wick/runtime/plan/plan.h"

namespace wick::runtime {

/// Runs the steps and returns the outputs. `bindings` gains the symbols that come from data.
std::vector<Buffer> run(const Plan& plan, std::span<void* const> inputs, sym::Bindings& bindings);

/// Likewise, with each output written to memory that the caller has for it.
void run_into(std::span<void* const> outputs, const Plan& plan, std::span<void* const> inputs,
              sym::Bindings& bindings);

/// Runs one launch, which has no symbols, on the arrays at these addresses.
void launch(const Launch& launch, std::vector<void*> arrays, Device device);

}  // namespace wick::runtime
