// Floats of 8 bits. They have no dtype in wick, so a tensor of them is held as its bits in uint8,
// and the operators take the format by PyTorch's name for the dtype.
#include <cmath>

#include "wick/ops/comparison.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/quantized/levels.h"

namespace wick::quantized {
namespace {

struct Format {
  int mantissa_bits;
  int bias;
  double largest;
  /// The bits of all that lies beyond: infinity, or without one the largest number.
  int beyond;
};

constexpr Format e4m3{.mantissa_bits = 3, .bias = 7, .largest = 448, .beyond = 0x7e};
constexpr Format e5m2{.mantissa_bits = 2, .bias = 15, .largest = 57344, .beyond = 0x7c};

const Format& format_named(std::string_view name) {
  if (name == "float8_e4m3fn") return e4m3;
  check(name == "float8_e5m2", "expected float8_e4m3fn or float8_e5m2, but got {}", name);
  return e5m2;
}

/// By way of float16, whose conversion takes care of the subnormal numbers.
Tensor decoded(const Tensor& bits, const Format& format) {
  check_dtype(bits, DType::UInt8, "bits");
  const Tensor extended = cast_to(prim::bitcast(bits, DType::Int8), DType::Int16);
  const Tensor shifted = bitwise_left_shift(extended, 10 - format.mantissa_bits);
  const auto as_half = [](const Tensor& x) { return widen(prim::bitcast(x, DType::Float16)); };
  if (&format == &e5m2) return as_half(shifted);
  // The exponent's top bit is now a copy of the sign. It is to be set only for NaN, whose other
  // bits are all ones, so that a step up carries into it.
  constexpr int top = 1 << 14;
  constexpr int step = 1 << 7;
  const Tensor finite = shifted & ~top;
  return as_half(finite | ((finite + step) & top)) * std::ldexp(1.0, e5m2.bias - format.bias);
}

/// The bits of the nearest number, with ties to even.
Tensor encoded(const Tensor& x, const Format& format) {
  check_real(x);
  const Tensor single = cast_to(x, DType::Float32);
  const Tensor magnitude = minimum(abs(single), 2 * format.largest);
  // Subnormal numbers are spaced as those with the least exponent are.
  const Tensor stored = bitwise_right_shift(prim::bitcast(magnitude, DType::Int32), 23);
  const Tensor exponent = maximum(stored - 127, 1 - format.bias);
  const Tensor per_step =
      prim::bitcast(bitwise_left_shift(127 + format.mantissa_bits - exponent, 23), DType::Float32);
  // The count of steps includes the implicit bit, and a count that rounds up carries.
  const Tensor bits = cast_to(round(magnitude * per_step), DType::Int32) +
                      bitwise_left_shift(exponent + (format.bias - 1), format.mantissa_bits);
  const Tensor sign = bitwise_right_shift(prim::bitcast(single, DType::Int32), 24) & 0x80;
  return cast_to(where(isnan(single), 0x7f, minimum(bits, format.beyond)) | sign, DType::UInt8);
}

const Op decode_float8{"wick::decode_float8(Tensor bits, str format) -> Tensor", KeepOrder,
                       [](const Tensor& bits, const std::string& format) {
                         return ordered_like(decoded(bits, format_named(format)), bits);
                       }};

const Op encode_float8{"wick::encode_float8(Tensor input, str format) -> Tensor", KeepOrder,
                       [](const Tensor& x, const std::string& format) {
                         return ordered_like(encoded(x, format_named(format)), x);
                       }};

/// The blocks that the scale's sizes imply.
Blocks blocks_for(const Tensor& x, const Tensor& scale) {
  if (scale.numel().is(1)) return Blocks::whole(x);
  check(scale.dim() <= x.dim(), "expected a scale of at most {} dimensions, but got sizes {}",
        x.dim(), scale.sizes());
  Shape block(x.dim(), 0);
  for (int64_t back = 1; back <= scale.dim(); ++back) {
    const Sym& count = scale.size(-back);
    const Sym& size = x.size(-back);
    if (count.is(1)) continue;
    if (known(count == size)) {
      block.end()[-back] = 1;
      continue;
    }
    require(count > 0 && size % sym::max(count, 1) == 0,
            "expected a scale whose sizes divide {}, but got {}", x.sizes(), scale.sizes());
    block.end()[-back] = size / count;
  }
  return {x, block};
}

const Op quantize_affine_float8{
    "torchao::quantize_affine_float8_non_decomposed(Tensor tensor, Tensor scale, "
    "str float8_dtype='float8_e4m3fn') -> Tensor",
    KeepOrder, [](const Tensor& x, const Tensor& scale, const std::string& name) {
      const Format& format = format_named(name);
      const Tensor steps = cast_to(x, DType::Float32) / blocks_for(x, scale).spread(scale, "scale");
      return ordered_like(encoded(clamp(steps, -format.largest, format.largest), format), x);
    }};

// It takes the numbers, not their bits.
const Op dequantize_affine_float8{
    "torchao::dequantize_affine_float8_non_decomposed(Tensor tensor, Tensor scale, "
    "ScalarType? output_dtype=None) -> Tensor",
    KeepOrder, [](const Tensor& x, const Tensor& scale, std::optional<DType> dtype) {
      check_floating(x, "tensor");
      return dequantized(x, blocks_for(x, scale), scale, {}, dtype.value_or(DType::Float32));
    }};

const Op choose_scale_float8{
    "torchao::choose_scale_float8(Tensor tensor, SymInt[] block_size, "
    "str float8_dtype='float8_e4m3fn', ScalarType? scale_dtype=None, float? hp_value_lb=None, "
    "float? hp_value_ub=None) -> Tensor",
    Plain,
    [](const Tensor& x, const Shape& block, const std::string& format, std::optional<DType> dtype,
       std::optional<double> low, std::optional<double> high) {
      check_floating(x, "tensor");
      check(dtype.value_or(DType::Float32) == DType::Float32,
            "expected the scale_dtype float32, but got {}", dtype.value_or(DType::Float32));
      const auto [least, greatest] = Blocks(x, block).extremes(x);
      const Tensor reach =
          clamp(maximum(abs(least), greatest), low.value_or(0), high.value_or(infinity));
      return cast_to(reach / format_named(format).largest, DType::Float32);
    }};

}  // namespace
}  // namespace wick::quantized
