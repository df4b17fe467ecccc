#include "wick/ops/quantized/levels.h"

#include "wick/base/element.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"

namespace wick::quantized {

Bounds Bounds::of(DType dtype) {
  check((is_integer(dtype) && size_of(dtype) <= 4) || dtype == DType::Float32,
        "expected levels of an integer dtype of at most 32 bits, but got {}", dtype);
  return {Element::lowest(dtype).to_double(), Element::highest(dtype).to_double()};
}

Bounds Bounds::within(DType dtype, const std::optional<Scalar>& low,
                      const std::optional<Scalar>& high) {
  const Bounds all = of(dtype);
  const Bounds used{low ? low->to_double() : all.low, high ? high->to_double() : all.high};
  check(all.low <= used.low && used.low <= used.high && used.high <= all.high,
        "expected {} <= quant_min <= quant_max <= {} for {}, but got {} and {}", all.low, all.high,
        dtype, used.low, used.high);
  return used;
}

Tensor nearest_levels(const Tensor& x, const Blocks& blocks, const Tensor& inverse_scale,
                      const OptionalTensor& zero_point, Shift shift) {
  check_floating(x);
  const Tensor steps = x * blocks.spread(inverse_scale, "the scale");
  if (!zero_point) return ordered_like(round(steps), x);
  const DType dtype = promote_types(steps.dtype(), zero_point->dtype());
  const Tensor zero = blocks.spread(cast_to(*zero_point, dtype), "the zero point");
  return ordered_like(shift == Shift::AfterRounding ? round(steps) + zero : round(steps + zero), x);
}

Tensor saturated(const Tensor& levels, const Bounds& bounds, DType dtype) {
  return ordered_like(cast_to(clamp(levels, bounds.low, bounds.high), dtype), levels);
}

Tensor dequantized(const Tensor& levels, const Blocks& blocks, const Tensor& scale,
                   const OptionalTensor& zero_point, DType dtype) {
  check(is_floating(dtype), "expected a floating-point dtype for the result, but got {}", dtype);
  Tensor steps = cast_to(levels, DType::Float32);
  if (zero_point && !(zero_point->is_number() && zero_point->storage()->number->is(0)))
    steps = steps - cast_to(blocks.spread(*zero_point, "the zero point"), DType::Float32);
  const Tensor step = blocks.spread(cast_to(scale, DType::Float32), "the scale");
  return ordered_like(cast_to(steps * step, dtype), levels);
}

void check_single_or_half(DType dtype, std::string_view name) {
  check(compute_type(dtype) == DType::Float32,
        "expected {} to be float32, float16 or bfloat16, but got {}", name, dtype);
}

}  // namespace wick::quantized
