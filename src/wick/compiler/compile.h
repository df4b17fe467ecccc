// From a graph of primitives to a plan.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wick/base/precision.h"
#include "wick/compiler/backend.h"
#include "wick/compiler/plan/folded_constants.h"

namespace wick::compiler {

struct Options {
  /// Sizes, strides and scalars become kernel arguments, and nothing is computed ahead.
  bool generic_kernels = false;
  /// The elements of each constant input, by slot, in the host's memory.
  std::vector<Buffer> constants;
  /// What float32 weights are reduced to, but for those of the constant inputs with these slots.
  std::optional<Precision> precision;
  std::vector<int64_t> kept_in_float32;
  /// Receives the plan and its kernels as text.
  std::string* listing = nullptr;
  /// What earlier compilations computed ahead, if this one is to share it.
  FoldedConstants* folded = nullptr;
  /// Where the target is another machine: the one that runs what is computed ahead.
  const Processor* builder = nullptr;
};

runtime::Plan compile(ir::Graph graph, const Backend& backend, const Target& target,
                      const Options& options);

}  // namespace wick::compiler
