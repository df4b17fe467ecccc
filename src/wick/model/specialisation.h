// One trace of an exported program, compiled.
#pragma once

#include <vector>

#include "wick/model/model.h"
#include "wick/model/overlap.h"
#include "wick/model/signature.h"
#include "wick/tensor/trace.h"
#include "wick/tensor/trace_cache.h"

namespace wick::model {

/// What a trace can see of one call.
struct Example {
  /// One for each symbol of the inputs' sizes, and then `Overlap::values`.
  std::vector<int64_t> values;
  /// The operands are the user inputs and then the state.
  std::vector<Alias> aliases;
};

/// Its code takes the user's tensors and then the state, with its block in the place of each alias,
/// and returns the list of the result's leaves.
struct Specialisation : Traced {
  /// The weights that a call writes to, by their index in the program.
  std::vector<size_t> state;
  /// The user inputs that a call writes to.
  std::vector<size_t> mutated;
  std::vector<TensorInfo> outputs;
};

/// `state` lists weights already known to be written; the result's own list adds any others.
Specialisation specialise(const formats::Program& program, const Signature& signature,
                          const Example& example, std::vector<size_t> state,
                          const Trace::Options& options);

}  // namespace wick::model
