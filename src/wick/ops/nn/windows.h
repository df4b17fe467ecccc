// Windows that slide over the last dimensions of a tensor, for pooling and convolution.
#pragma once

#include "wick/ops/support.h"

namespace wick {

/// One value for each of `rank` spatial dimensions, from that many or from one.
template <class T>
std::vector<T> per_dimension(const std::vector<T>& values, int64_t rank, std::string_view name) {
  if (values.size() == 1) return std::vector<T>(rank, values[0]);
  check(std::ssize(values) == rank, "expected {} to have 1 or {} values, but got {}", name, rank,
        to_string(values));
  return values;
}

/// Each list has one entry for each spatial dimension.
struct Windows {
  /// Checks the lists, and expands those that have a single value. The padding is on both sides.
  Windows(Shape kernel, const Ints& stride, const Shape& padding, const Ints& dilation);

  int64_t rank() const { return std::ssize(kernel); }
  /// The distance that a window covers along a dimension.
  Sym extent(int64_t dim) const { return (kernel[dim] - 1) * dilation[dim] + 1; }

  /// How many windows fit in `x`. With `ceil_mode`, the last may reach past the padding.
  Shape counts(const Tensor& x, bool ceil_mode = false) const;

  /// [leading..., counts..., kernel...], with `outside` where a window leaves `x`.
  Tensor extract(const Tensor& x, const Shape& counts, const Scalar& outside) const;

  /// The reverse of `extract`: [leading..., sizes...], each the sum of the taps that fall on it.
  Tensor overlap_add(const Tensor& patches, const Shape& sizes) const;

  Shape kernel;
  Ints stride;
  Shape padding;
  Ints dilation;
};

/// Refuses an input that is not [C, spatial...] or [N, C, spatial...].
void check_image(const Tensor& x, int64_t spatial_rank);

}  // namespace wick
