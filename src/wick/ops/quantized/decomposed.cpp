// The `quantized_decomposed` operators, which PT2E puts around float ones.
#include "wick/ops/comparison.h"
#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/quantized/levels.h"
#include "wick/ops/views.h"

namespace wick::quantized {
namespace {

// One scale for a tensor

/// Each parameter is a number or a tensor of one element.
Tensor levels_for_whole(const Tensor& x, const Tensor& scale, const Tensor& zero_point) {
  check_single_or_half(x.dtype(), "input");
  // PyTorch inverts this scale as a Python float.
  const Tensor inverse = cast_to(reciprocal(cast_to(scale, DType::Float64)), DType::Float32);
  return nearest_levels(ordered_like(widen(x), x), Blocks::whole(x), inverse,
                        cast_to(zero_point, DType::Float32));
}

const Op quantize_per_tensor{
    {"quantized_decomposed::quantize_per_tensor(Tensor input, float scale, int zero_point, "
     "int quant_min, int quant_max, ScalarType dtype) -> Tensor",
     "quantized_decomposed::quantize_per_tensor.tensor(Tensor input, Tensor scale, "
     "Tensor zero_point, int quant_min, int quant_max, ScalarType dtype) -> Tensor"},
    KeepOrder,
    [](const Tensor& x, const Tensor& scale, const Tensor& zero_point, int64_t low, int64_t high,
       DType dtype) {
      return saturated(levels_for_whole(x, scale, zero_point), Bounds::within(dtype, low, high),
                       dtype);
    }};

const Op quantize_with_tensor_bounds{
    "quantized_decomposed::quantize_per_tensor.tensor2(Tensor input, Tensor scale, "
    "Tensor zero_point, Tensor quant_min, Tensor quant_max, ScalarType dtype) -> Tensor",
    KeepOrder,
    [](const Tensor& x, const Tensor& scale, const Tensor& zero_point, const Tensor& low,
       const Tensor& high, DType dtype) {
      const Bounds all = Bounds::of(dtype);
      const Blocks whole = Blocks::whole(x);
      const auto bound = [&](const Tensor& given, std::string_view name) {
        const Tensor exact = cast_to(given, DType::Float64);
        require_all((exact >= all.low) & (exact <= all.high),
                    fmt::format("{} does not fit in {}", name, dtype));
        return whole.spread(cast_to(given, DType::Float32), name);
      };
      const Tensor least = bound(low, "quant_min");
      const Tensor levels =
          clamp(levels_for_whole(x, scale, zero_point), least, bound(high, "quant_max"));
      return ordered_like(cast_to(levels, dtype), x);
    }};

/// The levels must have the dtype that the call names, which must be one for levels.
void check_levels(const Tensor& levels, DType dtype) {
  Bounds::of(dtype);
  check_dtype(levels, dtype, "input");
}

const Op dequantize_per_tensor{
    {"quantized_decomposed::dequantize_per_tensor(Tensor input, float scale, int zero_point, "
     "int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor",
     "quantized_decomposed::dequantize_per_tensor.tensor(Tensor input, Tensor scale, "
     "Tensor zero_point, int quant_min, int quant_max, ScalarType dtype, *, "
     "ScalarType? out_dtype=None) -> Tensor",
     "quantized_decomposed::dequantize_per_tensor.tensor2(Tensor input, Tensor scale, "
     "Tensor zero_point, Tensor quant_min, Tensor quant_max, ScalarType dtype, *, "
     "ScalarType? out_dtype=None) -> Tensor"},
    KeepOrder,
    [](const Tensor& levels, const Tensor& scale, const Tensor& zero_point,
       const Argument& /*quant_min*/, const Argument& /*quant_max*/, DType dtype,
       std::optional<DType> result) {
      check_levels(levels, dtype);
      return dequantized(levels, Blocks::whole(levels), scale, zero_point,
                         result.value_or(DType::Float32));
    }};

/// The scale and the zero point for all of a tensor, each as a list of one.
template <bool IsSymmetric>
TensorPair chosen_for_whole(const Tensor& x, int64_t low, int64_t high, double least_scale,
                            DType dtype) {
  check_single_or_half(x.dtype(), "input");
  const Bounds bounds = Bounds::within(dtype, low, high);
  check(low <= 0 && 0 <= high && low < high,
        "expected at least two levels, with 0 among them, but got those from {} to {}", low, high);
  const auto [least, greatest] = Blocks::whole(x).extremes(x);
  const Tensor exact = IsSymmetric ? maximum(-least, greatest) / (bounds.width() / 2)
                                   : (greatest - least) / bounds.width();
  const Tensor scale = maximum(widen(exact), least_scale);
  const Tensor zero_point =
      IsSymmetric ? constant(dtype == DType::UInt8 ? 128 : 0, DType::Int64)
                  : clamp(low - cast_to(round(least / scale), DType::Int64), low, high);
  return {reshape(cast_to(scale, DType::Float64), {1}), reshape(zero_point, {1})};
}

const Op<decltype(chosen_for_whole<false>)> choose_qparams{
    "quantized_decomposed::choose_qparams.tensor(Tensor input, int quant_min, int quant_max, "
    "float eps, ScalarType dtype) -> (Tensor, Tensor)",
    Plain, chosen_for_whole<false>};

const Op<decltype(chosen_for_whole<true>)> choose_qparams_symmetric{
    "quantized_decomposed::choose_qparams_symmetric.tensor(Tensor input, int quant_min, "
    "int quant_max, float eps, ScalarType dtype) -> (Tensor, Tensor)",
    Plain, chosen_for_whole<true>};

// One for each channel

const Op quantize_per_channel{
    "quantized_decomposed::quantize_per_channel(Tensor input, Tensor scales, Tensor zero_points, "
    "int axis, int quant_min, int quant_max, ScalarType dtype) -> Tensor",
    KeepOrder,
    [](const Tensor& x, const Tensor& scales, const Tensor& zero_points, int64_t axis, int64_t low,
       int64_t high, DType dtype) {
      check_single_or_half(x.dtype(), "input");
      const Tensor levels = nearest_levels(ordered_like(widen(x), x), Blocks::channels(x, axis),
                                           reciprocal(scales), zero_points);
      return saturated(levels, Bounds::within(dtype, low, high), dtype);
    }};

const Op dequantize_per_channel{
    "quantized_decomposed::dequantize_per_channel(Tensor input, Tensor scales, "
    "Tensor? zero_points, int axis, int quant_min, int quant_max, ScalarType dtype, *, "
    "ScalarType? out_dtype=None) -> Tensor",
    KeepOrder,
    [](const Tensor& levels, const Tensor& scales, const OptionalTensor& zero_points, int64_t axis,
       int64_t /*quant_min*/, int64_t /*quant_max*/, DType dtype, std::optional<DType> result) {
      check_levels(levels, dtype);
      return dequantized(levels, Blocks::channels(levels, axis), scales, zero_points,
                         result.value_or(DType::Float32));
    }};

// One for each token, which is a row

const Op quantize_per_token{
    "quantized_decomposed::quantize_per_token(Tensor input, Tensor scales, Tensor zero_points, "
    "int quant_min, int quant_max, ScalarType dtype) -> Tensor",
    KeepOrder,
    [](const Tensor& x, const Tensor& scales, const Tensor& zero_points, int64_t low, int64_t high,
       DType dtype) {
      const Tensor levels = nearest_levels(x, Blocks::rows(x), reciprocal(scales), zero_points,
                                           Shift::BeforeRounding);
      return saturated(levels, Bounds::within(dtype, low, high), dtype);
    }};

const Op dequantize_per_token{
    "quantized_decomposed::dequantize_per_token(Tensor input, Tensor scales, Tensor zero_points, "
    "int quant_min, int quant_max, ScalarType dtype, ScalarType output_dtype) -> Tensor",
    KeepOrder,
    [](const Tensor& levels, const Tensor& scales, const Tensor& zero_points, int64_t /*quant_min*/,
       int64_t /*quant_max*/, DType /*dtype*/, DType result) {
      return dequantized(levels, Blocks::rows(levels), scales, zero_points, result);
    }};

const Op choose_qparams_per_token{
    "quantized_decomposed::choose_qparams_per_token(Tensor input, ScalarType dtype) -> "
    "(Tensor, Tensor)",
    Plain, [](const Tensor& x, DType dtype) {
      check_floating(x);
      check(dtype == DType::Int8, "expected the dtype int8, but got {}", dtype);
      const auto [least, greatest] = Blocks::rows(x).extremes(x);
      const Tensor reach = maximum(-least, greatest);
      // The least scale lies below float16's normal numbers.
      const Tensor scales = maximum(x.dtype() == DType::Float16 ? widen(reach) : reach, 1e-5) / 127;
      return TensorPair{scales, zeros_like(scales)};
    }};

const Op choose_qparams_per_token_asymmetric{
    {"quantized_decomposed::choose_qparams_per_token_asymmetric(Tensor input, ScalarType dtype) -> "
     "(Tensor, Tensor)",
     "quantized_decomposed::_choose_qparams_per_token_asymmetric_impl(Tensor input, "
     "ScalarType dtype) -> (Tensor, Tensor)"},
    Plain,
    [](const Tensor& x, DType /*dtype*/) {
      check_floating(x);
      const Bounds bounds = Bounds::of(DType::Int8);  // In PyTorch too, whatever the dtype.
      const auto [least, greatest] = Blocks::rows(x).extremes(x);
      const Tensor scales =
          maximum((greatest - least) / bounds.width(), epsilon_of(DType::Float32));
      const Tensor below = least / scales;
      const Tensor above = greatest / scales;
      // Either end gives the zero point, and the one nearer to zero with less error.
      const Tensor zero = where((below + bounds.low) + (above + bounds.high) > 0,
                                bounds.low - below, bounds.high - above);
      return TensorPair{cast_to(scales, DType::Float64),
                        saturated(round(zero), bounds, DType::Int64)};
    }};

// One for each group within a row

Blocks groups(const Tensor& x, const Tensor& scales, int64_t size) {
  check_rank(x, 2, "input");
  check(size > 1, "expected a group_size above 1, but got {}", size);
  const bool spans_row = known(x.size(1) < size) && with_a_dim(scales).size(-1).is(1);
  return spans_row ? Blocks::rows(x) : Blocks(x, {1, size});
}

const Op quantize_per_channel_group{
    "quantized_decomposed::quantize_per_channel_group(Tensor input, Tensor scales, "
    "Tensor zero_points, int quant_min, int quant_max, ScalarType dtype, int group_size) -> Tensor",
    Plain,
    [](const Tensor& x, const Tensor& scales, const Tensor& zero_points, int64_t low, int64_t high,
       DType dtype, int64_t size) {
      const Tensor levels = nearest_levels(x, groups(x, scales, size), reciprocal(scales),
                                           zero_points, Shift::BeforeRounding);
      return saturated(levels, Bounds::within(dtype, low, high), dtype);
    }};

const Op dequantize_per_channel_group{
    "quantized_decomposed::dequantize_per_channel_group(Tensor input, Tensor scales, "
    "Tensor? zero_points, int quant_min, int quant_max, ScalarType dtype, int group_size, "
    "ScalarType output_dtype) -> Tensor",
    Plain,
    [](const Tensor& levels, const Tensor& scales, const OptionalTensor& zero_points,
       int64_t /*quant_min*/, int64_t /*quant_max*/, DType /*dtype*/, int64_t size, DType result) {
      return dequantized(levels, groups(levels, scales, size), scales, zero_points, result);
    }};

const Op convert_element_type{
    "quantized_decomposed::convert_element_type.no_fuse(Tensor input, ScalarType dtype) -> Tensor",
    KeepOrder, [](const Tensor& x, DType dtype) { return to(x, dtype); }};

}  // namespace
}  // namespace wick::quantized
