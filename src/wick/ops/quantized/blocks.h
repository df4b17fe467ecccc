// A tensor cut into equal blocks, each of which has one scale and one zero point.
#pragma once

#include <string_view>

#include "wick/ops/support.h"

namespace wick::quantized {

class Blocks {
 public:
  /// `block` has an extent for each dimension. One below 1 stands for the whole dimension.
  Blocks(const Tensor& x, const Shape& block);

  static Blocks whole(const Tensor& x);
  /// One for each position along the axis.
  static Blocks channels(const Tensor& x, int64_t axis);
  /// One for each run along the last dimension.
  static Blocks rows(const Tensor& x);

  /// How many blocks lie along each dimension.
  const Shape& counts() const { return counts_; }
  /// The same, without the dimensions that a block spans.
  Shape squeezed_counts() const;

  /// From one value for each block, or one for all, a view with one for each element.
  Tensor spread(const Tensor& values, std::string_view name) const;

  /// The `Min` or `Max` of each block, with the sizes `counts()`.
  Tensor reduce(ScalarOp extreme, const Tensor& x) const;
  /// Both of those, each taken together with zero, which every scheme holds exactly.
  TensorPair extremes(const Tensor& x) const;

 private:
  Shape sizes_;
  Shape counts_;
  /// Nothing where a block spans the dimension.
  std::vector<std::optional<Sym>> extents_;
};

}  // namespace wick::quantized
