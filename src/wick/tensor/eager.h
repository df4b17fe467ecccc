// Eager execution is the compiler on one operator, behind a memo of signatures.
#pragma once

#include <functional>

#include "wick/tensor/argument.h"

namespace wick {

/// What a function's trace does not depend on, and so may differ between the calls that share it.
struct Invariances {
  /// Where in their storages the tensors lie, as long as none shares one with another.
  bool offsets = false;
  /// Whether they share storages.
  bool aliasing = false;
  /// The values of the integers and floats among the arguments marked here.
  const std::vector<bool>* numbers = nullptr;
};

/// Runs `body` on the arguments. It is traced only if `function`, which identifies it, has not been
/// called on arguments of just these dtypes, layouts and plain values.
Argument run_eagerly(const void* function, const Argument::List& arguments,
                     const std::function<Argument(const Argument::List&)>& body,
                     const Invariances& invariances = {});

}  // namespace wick
