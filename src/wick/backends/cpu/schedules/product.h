// A matrix product or a convolution, seen as the one problem that the tiled kernel solves:
//
//   result[batch, row, column] = sum over tap, k of left[batch, row, tap, k] * right[batch, tap, k,
//   column]
//
// For a convolution a batch is a group, a row is an output position and k is an input channel.
#pragma once

#include <functional>

#include "wick/compiler/fuse/fusion.h"

namespace wick::cpu {

struct Product {
  Sym batches;
  Sym rows;
  Sym columns;
  Sym taps;
  Sym depth;

  /// Indices into the fusion's result and its two operands.
  std::function<sym::Index(const Sym& batch, const Sym& row, const Sym& column)> result;
  std::function<sym::Index(const Sym& batch, const Sym& row, const Sym& tap, const Sym& k)> left;
  std::function<sym::Index(const Sym& batch, const Sym& panel, const Sym& tap, const Sym& k,
                           const Sym& column)>
      right;

  /// Whether an index of the left operand is a real element and not padding. Null if all are.
  std::function<SymBool(const sym::Index&)> inside;
  /// Neighbouring rows tend to meet padding at the same taps.
  bool padding_is_shared = false;
};

/// In a batch of small images, a convolution's tiles run across the batch, and so can skip the taps
/// that see padding.
bool tiles_cross_batch(const Shape& result);

Product product_of(const compiler::Fusion& fusion);

}  // namespace wick::cpu
