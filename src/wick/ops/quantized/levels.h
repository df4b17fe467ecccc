// The two steps that all schemes share: from real numbers to integer levels, and back. The compiler
// finds quantised operands by the primitives that these record, so their form matters.
#pragma once

#include "wick/ops/quantized/blocks.h"

namespace wick::quantized {

/// The levels that a scheme uses, both ends included.
struct Bounds {
  double low;
  double high;

  /// All that a dtype holds. float32 has no bounds: it stands in for float8, whose conversion is an
  /// operator of its own.
  static Bounds of(DType dtype);
  /// Refuses levels that the dtype does not hold.
  static Bounds within(DType dtype, const std::optional<Scalar>& low,
                       const std::optional<Scalar>& high);

  double width() const { return high - low; }
};

/// Whether the zero point is added to a rounded quotient, or before the rounding. That decides
/// where a tie goes.
enum class Shift : uint8_t { AfterRounding, BeforeRounding };

/// `round(x * inverse_scale) + zero_point`, with no bounds yet, in the dtype that these promote to.
Tensor nearest_levels(const Tensor& x, const Blocks& blocks, const Tensor& inverse_scale,
                      const OptionalTensor& zero_point, Shift shift = Shift::AfterRounding);

/// The levels as `dtype`, with the nearest bound for each one outside them.
Tensor saturated(const Tensor& levels, const Bounds& bounds, DType dtype);

/// `(levels - zero_point) * scale` in float32, rounded to `dtype`.
Tensor dequantized(const Tensor& levels, const Blocks& blocks, const Tensor& scale,
                   const OptionalTensor& zero_point, DType dtype);

/// float32 or a half type.
void check_single_or_half(DType dtype, std::string_view name);

}  // namespace wick::quantized
