// From a graph of primitives to a plan.
#pragma once

#include <string>
#include <vector>

#include "wick/compiler/backend.h"
#include "wick/compiler/plan/folded_constants.h"

namespace wick::compiler {

struct Options {
  /// Sizes, strides and scalars become kernel arguments, and nothing is computed ahead.
  bool generic_kernels = false;
  /// The elements of each constant input, by slot, in the host's memory.
  std::vector<Buffer> constants;
  /// Receives the plan and its kernels as text.
  std::string* listing = nullptr;
  /// What earlier compilations computed ahead, if this one is to share it.
  FoldedConstants* folded = nullptr;
  Device device = Device::Cpu;
};

runtime::Plan compile(ir::Graph graph, const Backend& backend, const Options& options);

}  // namespace wick::compiler
