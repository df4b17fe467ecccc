// What a trace leaves behind: a plan, and how its inputs and outputs relate to tensors.
#pragma once

#include "wick/runtime/plan/plan.h"
#include "wick/tensor/compiled.h"
#include "wick/tensor/recorder.h"

namespace wick {

struct Compiled::Parts {
  /// Where the storage of a tensor among the results comes from.
  struct Source {
    enum class Kind : uint8_t { External, Output, Meta };
    /// Stands for the storage in `results`.
    const Storage* traced;
    Kind kind;
    /// The external's slot, or the output's position in the plan.
    int64_t position = 0;
  };

  runtime::Plan plan;
  std::vector<SymBool> guards;
  std::vector<External> externals;
  /// For each input, whether it was traced as a mirrored view.
  std::vector<bool> mirrored_inputs;
  std::vector<RandomStream> streams;
  /// Symbols whose values are the same at each call.
  sym::Bindings fixed;
  /// With sizes, strides and scalars that may be symbolic.
  Argument results;
  std::vector<Source> sources;
  /// Set where the result is just one of the inputs, as after a call in place.
  std::optional<size_t> returned_input;
  std::string graph_text;
  std::string kernels_text;
};

}  // namespace wick
