// torchao's operators on integer levels, with a scale and a zero point for each block of any shape.
#include <cmath>

#include "wick/ops/comparison.h"
#include "wick/ops/creation.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/quantized/levels.h"
#include "wick/ops/views.h"

namespace wick::quantized {
namespace {

using OptionalScalar = std::optional<Scalar>;

const Op quantize_affine{
    "torchao::quantize_affine(Tensor input, SymInt[] block_size, Tensor scale, Tensor? zero_point, "
    "ScalarType output_dtype, Scalar? quant_min=None, Scalar? quant_max=None) -> Tensor",
    KeepOrder,
    [](const Tensor& x, const Shape& block, const Tensor& scale, const OptionalTensor& zero_point,
       DType dtype, const OptionalScalar& low, const OptionalScalar& high) {
      check_single_or_half(x.dtype(), "input");
      return saturated(nearest_levels(x, Blocks(x, block), reciprocal(scale), zero_point),
                       Bounds::within(dtype, low, high), dtype);
    }};

const Op dequantize_affine{
    "torchao::dequantize_affine(Tensor input, SymInt[] block_size, Tensor scale, "
    "Tensor? zero_point, ScalarType input_dtype, Scalar? quant_min=None, Scalar? quant_max=None, "
    "ScalarType? output_dtype=None) -> Tensor",
    KeepOrder,
    [](const Tensor& levels, const Shape& block, const Tensor& scale,
       const OptionalTensor& zero_point, DType dtype, const OptionalScalar& low,
       const OptionalScalar& high, std::optional<DType> output_dtype) {
      const DType result = output_dtype.value_or(DType::Float32);
      check_single_or_half(result, "output_dtype");
      check_dtype(levels, dtype, "input");
      Bounds::within(dtype, low, high);
      return dequantized(levels, Blocks(levels, block), scale, zero_point, result);
    }};

double least_normal(DType floating) {
  if (floating == DType::Float64) return std::numeric_limits<double>::min();
  return floating == DType::Float16 ? 0x1p-14 : std::numeric_limits<float>::min();
}

/// The scale that takes the levels from `least` to `greatest`, or as far on both sides of zero.
Tensor fitting_scale(std::string_view mapping, const Tensor& least, const Tensor& greatest,
                     const Bounds& bounds) {
  if (mapping == "ASYMMETRIC") return (greatest - least) / bounds.width();
  if (mapping == "SYMMETRIC") return maximum(-least, greatest) / (bounds.width() / 2);
  check(mapping == "SYMMETRIC_NO_CLIPPING_ERR",
        "expected the mapping_type ASYMMETRIC, SYMMETRIC or SYMMETRIC_NO_CLIPPING_ERR, but got {}",
        mapping);
  const Tensor for_least = least / bounds.low;
  const Tensor for_greatest = greatest / bounds.high;
  return where(for_least > for_greatest, for_least, for_greatest);
}

// All of it is computed in the input's dtype, even a half type.
const Op choose_qparams_affine{
    "torchao::choose_qparams_affine(Tensor? input, str mapping_type, SymInt[] block_size, "
    "ScalarType target_dtype, Scalar? quant_min=None, Scalar? quant_max=None, float? eps=None, "
    "ScalarType? scale_dtype=None, ScalarType? zero_point_dtype=None, bool keepdim=False) -> "
    "(Tensor, Tensor)",
    Plain,
    [](const Tensor& x, const std::string& mapping, const Shape& block, DType dtype,
       const OptionalScalar& low, const OptionalScalar& high, std::optional<double> least_scale,
       std::optional<DType> scale_dtype, std::optional<DType> zero_dtype, bool keepdim) {
      check_floating(x);
      const Bounds bounds = Bounds::within(dtype, low, high);
      const Blocks blocks(x, block);
      const auto [least, greatest] = blocks.extremes(x);
      const Tensor scale = maximum(fitting_scale(mapping, least, greatest, bounds),
                                   least_scale.value_or(least_normal(x.dtype())));
      const Tensor zero_point =
          mapping == "ASYMMETRIC"
              ? saturated(bounds.low - round(least / scale), bounds,
                          zero_dtype.value_or(DType::Int32))
              : cast_to(full_like(scale, std::trunc((bounds.low + bounds.high + 1) / 2)),
                        zero_dtype.value_or(x.dtype()));
      const Shape sizes = keepdim ? blocks.counts() : blocks.squeezed_counts();
      return TensorPair{reshape(cast_to(scale, scale_dtype.value_or(x.dtype())), sizes),
                        reshape(zero_point, sizes)};
    }};

}  // namespace
}  // namespace wick::quantized
