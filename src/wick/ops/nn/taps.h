// Separable filters, given as tables, and the passes that apply them to an image.
#pragma once

#include "wick/ops/support.h"

namespace wick {

/// What makes up each output along one dimension. The tensors are [taps, outputs].
struct Taps {
  int64_t dim;
  /// Whole numbers inside the input.
  Tensor positions;
  /// By default all are 1.
  OptionalTensor weights;
  /// Where outputs have unequal numbers of taps. An absent one must not spread a NaN.
  OptionalTensor present;
  /// The outputs come in runs of this many that have the same positions.
  int64_t run = 1;
};

/// Positions below `bound` that this many slices read, in a table that is computed once.
Tensor shared_positions(const Tensor& positions, const Sym& bound, const Sym& slices);

/// Applies the filters to [N, C, spatial...], for a result in the memory format of `x`.
Tensor apply_taps(const Tensor& x, std::vector<Taps> filters);

/// The same sums for any dimensions, in a form that a gradient can be taken of.
Tensor apply_taps_plainly(const Tensor& x, std::vector<Taps> filters);

}  // namespace wick
