// Fake quantisation: a float tensor takes the values that it would have after quantising, and its
// gradient passes wherever it lay inside the levels.
#include <cmath>

#include "wick/ops/comparison.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/quantized/levels.h"
#include "wick/ops/views.h"

namespace wick::quantized {
namespace {

Bounds bounds_of(int64_t low, int64_t high) {
  check(low <= high, "expected quant_min <= quant_max, but got {} and {}", low, high);
  return {static_cast<double>(low), static_cast<double>(high)};
}

/// A byte if one holds the levels, so that the compiler sees a quantised operand.
DType dtype_for(const Bounds& bounds) {
  for (const DType byte : {DType::Int8, DType::UInt8}) {
    const Bounds all = Bounds::of(byte);
    if (all.low <= bounds.low && bounds.high <= all.high) return byte;
  }
  return DType::Float32;
}

Tensor wide(const Tensor& x) { return cast_to(x, DType::Float64); }

/// The values, and where they lay inside the bounds.
TensorPair faked(const Tensor& x, const Blocks& blocks, const Tensor& given_scale,
                 const Tensor& zero_point, const Bounds& bounds) {
  check_floating(x);
  const Tensor scale = cast_to(given_scale, DType::Float32);
  const bool is_fractional = is_floating(zero_point.dtype());
  const Tensor levels =
      nearest_levels(widen(x), blocks, reciprocal(scale), zero_point,
                     is_fractional ? Shift::BeforeRounding : Shift::AfterRounding);
  const Tensor inside = (levels >= bounds.low) & (levels <= bounds.high);
  const Tensor held =
      saturated(where(isnan(levels), bounds.low, levels), bounds, dtype_for(bounds));
  // The distance from a zero point between two levels is not exact in float32.
  const Tensor values = is_fractional ? (held - blocks.spread(wide(zero_point), "the zero point")) *
                                            blocks.spread(wide(scale), "the scale")
                                      : dequantized(held, blocks, scale, zero_point, x.dtype());
  const Tensor y = with_gradient(cast_to(values, x.dtype()), {x, inside}, [](const Backward& b) {
    return b.which == 0 ? b.gradient * b[1] : Tensor();
  });
  return {ordered_like(y, x), ordered_like(inside, x)};
}

/// As if nothing were quantised where a flag is off.
TensorPair if_enabled(const Tensor& flag, const Tensor& x, const TensorPair& results) {
  const Tensor is_on = Blocks::whole(x).spread(flag != 0, "the flag");
  const auto& [y, inside] = results;
  return {ordered_like(where(is_on, y, x), x), ordered_like(inside | ~is_on, x)};
}

// One scale for a tensor

/// The scale and the zero point are numbers or tensors of one element.
TensorPair faked_whole(const Tensor& x, const Tensor& scale, const Tensor& zero_point, int64_t low,
                       int64_t high) {
  const Bounds bounds = bounds_of(low, high);
  if (!zero_point.is_number())
    return faked(x, Blocks::whole(x), scale, cast_to(zero_point, DType::Int32), bounds);
  const int64_t zero = zero_point.storage()->number->to_int();
  check(low <= zero && zero <= high, "expected a zero_point from {} to {}, but got {}", low, high,
        zero);
  return faked(x, Blocks::whole(x), scale, zero_point, bounds);
}

Tensor values_for_whole(const Tensor& x, const Tensor& scale, const Tensor& zero_point, int64_t low,
                        int64_t high) {
  return std::get<0>(faked_whole(x, scale, zero_point, low, high));
}

const Op<decltype(values_for_whole)> per_tensor{
    "fake_quantize_per_tensor_affine(Tensor self, float scale, int zero_point, int quant_min, "
    "int quant_max) -> Tensor",
    KeepOrder | AutocastWide, values_for_whole};

const Op<decltype(values_for_whole)> per_tensor_from_tensors{
    "fake_quantize_per_tensor_affine.tensor_qparams(Tensor self, Tensor scale, Tensor zero_point, "
    "int quant_min, int quant_max) -> Tensor",
    KeepOrder, values_for_whole};

const Op<decltype(faked_whole)> per_tensor_with_mask{
    "fake_quantize_per_tensor_affine_cachemask(Tensor self, float scale, int zero_point, "
    "int quant_min, int quant_max) -> (Tensor output, Tensor mask)",
    KeepOrder, faked_whole};

const Op per_tensor_with_flag{
    "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams(Tensor self, Tensor scale, "
    "Tensor zero_point, Tensor fake_quant_enabled, int quant_min, int quant_max) -> "
    "(Tensor output, Tensor mask)",
    KeepOrder,
    [](const Tensor& x, const Tensor& scale, const Tensor& zero_point, const Tensor& flag,
       int64_t low,
       int64_t high) { return if_enabled(flag, x, faked_whole(x, scale, zero_point, low, high)); }};

// One for each channel

TensorPair faked_channels(const Tensor& x, const Tensor& scale, const Tensor& zero_point,
                          int64_t axis, int64_t low, int64_t high) {
  const Blocks blocks = Blocks::channels(x, axis);
  require_sizes(scale, {x.size(axis)}, "scale");
  require_sizes(zero_point, {x.size(axis)}, "zero_point");
  return faked(x, blocks, scale, zero_point, bounds_of(low, high));
}

const Op per_channel{
    "fake_quantize_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, int axis, "
    "int quant_min, int quant_max) -> Tensor",
    KeepOrder,
    [](const Tensor& x, const Tensor& scale, const Tensor& zero_point, int64_t axis, int64_t low,
       int64_t high) {
      return std::get<0>(faked_channels(x, scale, zero_point, axis, low, high));
    }};

const Op<decltype(faked_channels)> per_channel_with_mask{
    "fake_quantize_per_channel_affine_cachemask(Tensor self, Tensor scale, Tensor zero_point, "
    "int axis, int quant_min, int quant_max) -> (Tensor output, Tensor mask)",
    KeepOrder, faked_channels};

const Op decomposed_per_channel{
    "quantized_decomposed::fake_quant_per_channel(Tensor input, Tensor scales, Tensor zero_points, "
    "int axis, int quant_min, int quant_max) -> Tensor",
    KeepOrder,
    [](const Tensor& x, const Tensor& scales, const Tensor& zero_points, int64_t axis, int64_t low,
       int64_t high) {
      check_dtype(x, DType::Float32, "input");
      return per_channel(x, scales, cast_to(zero_points, DType::Int32), axis, low, high);
    }};

const Op masked_gradient{
    {"fake_quantize_per_tensor_affine_cachemask_backward(Tensor grad, Tensor mask) -> Tensor",
     "fake_quantize_per_channel_affine_cachemask_backward(Tensor grad, Tensor mask) -> Tensor"},
    KeepOrder,
    [](const Tensor& gradient, const Tensor& inside) {
      check_dtype(inside, DType::Bool, "mask");
      return gradient * inside;
    }};

// With an observer, as training for quantisation leaves it

/// The scale and the zero point that ATen's observer gives for these extremes.
TensorPair fitted(Tensor least, Tensor greatest, const Bounds& bounds, bool is_symmetric) {
  constexpr double least_scale = 6.1e-5F;
  constexpr double scale_of_zeros = 0.1;

  const Tensor is_centred = (least < 0) & (greatest > 0) & is_symmetric;
  const double above = std::floor(bounds.width() / 2);
  const double below = -above - 1;
  const Tensor step = maximum(least / below, greatest / above);
  least = where(is_centred, step * below, minimum(least, 0));
  greatest = where(is_centred, step * above, maximum(greatest, 0));

  const Tensor exact = cast_to((wide(greatest) - wide(least)) / bounds.width(), DType::Float32);
  const Tensor usable = where(isinf(reciprocal(exact)), scale_of_zeros, exact);
  // A range that is too narrow is stretched.
  const Tensor scale = maximum(usable, least_scale);
  const Tensor stretch = scale / usable;
  // Either end gives the zero point, and the one with the smaller terms with less error.
  const Tensor down = wide(least * stretch) / wide(scale);
  const Tensor up = wide(greatest * stretch) / wide(scale);
  const Tensor from_an_end = where(std::abs(bounds.low) - down < std::abs(bounds.high) + up,
                                   bounds.low - down, bounds.high - up);
  const Tensor zero = where(is_centred, (bounds.low + bounds.high) / 2, from_an_end);
  return {scale, saturated(round(zero), bounds, DType::Int32)};
}

/// The values and the mask, and then the new extremes, scale and zero point.
using Observed = std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor, Tensor>;

Observed observed(const Tensor& x, const Tensor& observer_on, const Tensor& quantiser_on,
                  const Tensor& running_min, const Tensor& running_max, const Tensor& old_scale,
                  const Tensor& old_zero_point, double momentum, int64_t low, int64_t high,
                  int64_t axis, bool is_per_channel, bool is_symmetric) {
  check(low < high, "expected quant_min < quant_max, but got {} and {}", low, high);
  const Bounds bounds = bounds_of(low, high);
  const Blocks blocks = is_per_channel ? Blocks::channels(x, axis) : Blocks::whole(x);
  const Shape each{product(blocks.counts())};
  for (const Tensor& state : {running_min, running_max, old_scale, old_zero_point}) {
    require(
        state.numel() == each[0],
        "expected {} running extremes, scales and zero points, but got sizes {}; call the model "
        "once before exporting it",
        each[0], state.sizes());
  }
  const auto updated = [&](const Tensor& flag, const Tensor& state, const Tensor& value) {
    const Tensor is_on = Blocks::whole(state).spread(flag != 0, "the flag");
    return where(is_on, reshape(cast_to(value, state.dtype()), state.sizes()), state);
  };
  const auto averaged = [&](const Tensor& running, ScalarOp extreme) {
    const Tensor now = reshape(blocks.reduce(extreme, without_gradient(x)), running.sizes());
    return updated(observer_on, running,
                   where(isinf(running), now, running + momentum * (now - running)));
  };
  const Tensor least = averaged(running_min, ScalarOp::Min);
  const Tensor greatest = averaged(running_max, ScalarOp::Max);
  const auto [scale, zero_point] =
      fitted(reshape(least, each), reshape(greatest, each), bounds, is_symmetric);
  const auto [y, inside] = if_enabled(quantiser_on, x, faked(x, blocks, scale, zero_point, bounds));
  return {y,
          inside,
          least,
          greatest,
          updated(quantiser_on, old_scale, scale),
          updated(quantiser_on, old_zero_point, zero_point)};
}

/// Takes the arguments of `observed`, and stores the new state in the four tensors that hold it.
TensorPair observed_in_place(const Tensor& x, const Tensor& observer_on, const Tensor& quantiser_on,
                             const Tensor& running_min, const Tensor& running_max,
                             const Tensor& scale, const Tensor& zero_point, double momentum,
                             int64_t low, int64_t high, int64_t axis, bool is_per_channel,
                             bool is_symmetric) {
  const auto [y, inside, least, greatest, new_scale, new_zero_point] =
      observed(x, observer_on, quantiser_on, running_min, running_max, scale, zero_point, momentum,
               low, high, axis, is_per_channel, is_symmetric);
  store_result(running_min, least);
  store_result(running_max, greatest);
  store_result(scale, new_scale);
  store_result(zero_point, new_zero_point);
  return {y, inside};
}

std::string observer_schema(std::string_view name, bool writes, std::string_view results) {
  return fmt::format(
      "{}(Tensor self, Tensor observer_on, Tensor fake_quant_on, {}, float averaging_const, "
      "int quant_min, int quant_max, int ch_axis, bool per_row_fake_quant=False, "
      "bool symmetric_quant=False) -> {}",
      name,
      writes ? "Tensor(a!) running_min, Tensor(b!) running_max, Tensor(c!) scale, "
               "Tensor(d!) zero_point"
             : "Tensor running_min, Tensor running_max, Tensor scale, Tensor zero_point",
      results);
}

const Op<decltype(observed)> functional_observer{
    {observer_schema("_fused_moving_avg_obs_fq_helper_functional", false,
                     "(Tensor output, Tensor mask, Tensor running_min_out, Tensor running_max_out, "
                     "Tensor scale_out, Tensor zero_point_out)")},
    KeepOrder,
    observed};

const Op<decltype(observed_in_place)> observer_with_mask{
    {observer_schema("_fused_moving_avg_obs_fq_helper", true, "(Tensor output, Tensor mask)")},
    Mutates,
    observed_in_place};

const Op observer{{observer_schema("fused_moving_avg_obs_fake_quant", true, "Tensor")},
                  Mutates,
                  [](const Tensor& x, const Tensor& observer_on, const Tensor& quantiser_on,
                     const Tensor& running_min, const Tensor& running_max, const Tensor& scale,
                     const Tensor& zero_point, double momentum, int64_t low, int64_t high,
                     int64_t axis, bool is_per_channel, bool is_symmetric) {
                    return std::get<0>(observed_in_place(
                        x, observer_on, quantiser_on, running_min, running_max, scale, zero_point,
                        momentum, low, high, axis, is_per_channel, is_symmetric));
                  }};

}  // namespace
}  // namespace wick::quantized
