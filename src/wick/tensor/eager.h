// Eager execution is the compiler on one operator, behind a memo of exact signatures.
#pragma once

#include <functional>

#include "wick/tensor/argument.h"

namespace wick {

/// Runs `body` on the arguments. It is traced only if `function`, which identifies it, has not been
/// called on arguments of just these dtypes, layouts and plain values.
Argument run_eagerly(const void* function, const Argument::List& arguments,
                     const std::function<Argument()>& body);

}  // namespace wick
