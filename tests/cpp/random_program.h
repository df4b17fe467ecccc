// A random program of views, broadcasts, reductions, products, constants, loops and writes.
#pragma once

#include "support.h"

namespace wick::testing {

/// Tensors of one dtype, which a program starts from.
struct Operands {
  Tensors inputs;
  /// It lasts from call to call.
  Tensor state;
  /// It is never written to.
  Tensor weight;
  /// The evaluator runs none.
  bool has_loops = false;
};

/// The same seed makes the same choices on real and on traced tensors. On small whole numbers every
/// result is exact, in whatever order it is summed. No tensor that it goes on with has more than
/// `most_elements`.
Tensors run_random_program(uint64_t seed, const Operands& operands, int64_t most_elements);

}  // namespace wick::testing
