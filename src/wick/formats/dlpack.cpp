#include "wick/formats/dlpack.h"

#include <algorithm>

#include "wick/base/error.h"
#include "wick/base/limits.h"
#include "wick/tensor/layout.h"

namespace wick::formats {
namespace {

/// `kDLBool`, which the header has only from DLPack 0.8 on.
constexpr uint8_t bool_code = 6;

uint8_t type_code(DType dtype) {
  if (dtype == DType::Bool) return bool_code;
  if (dtype == DType::BFloat16) return kDLBfloat;
  if (is_floating(dtype)) return kDLFloat;
  if (is_complex(dtype)) return kDLComplex;
  return is_unsigned(dtype) ? kDLUInt : kDLInt;
}

DType dtype_from(DLDataType type) {
  for (int i = 0; i < dtype_count && type.lanes == 1; ++i) {
    const DLDataType known = dlpack_type(static_cast<DType>(i));
    if (known.code == type.code && known.bits == type.bits) return static_cast<DType>(i);
  }
  fail<UnsupportedError>("there is no dtype for DLPack's type code {} with {} bits and {} lanes",
                         type.code, type.bits, type.lanes);
}

/// Pinned and managed memory belong to an accelerator's driver, but the processor addresses them.
bool is_on_host(DLDeviceType device) {
  return device == kDLCPU || device == kDLCUDAHost || device == kDLROCMHost ||
         device == kDLCUDAManaged;
}

}  // namespace

DLDataType dlpack_type(DType dtype) {
  return {type_code(dtype), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

std::optional<Tensor> view_of(const DLTensor& array, std::shared_ptr<void> owner) {
  check<UnsupportedError>(is_on_host(array.device.device_type),
                          "expected an array in CPU memory, got one on DLPack's device type {}",
                          static_cast<int>(array.device.device_type));
  const DType dtype = dtype_from(array.dtype);
  limits::check_rank(array.ndim);
  check(array.ndim == 0 || array.shape != nullptr, "expected a shape, but got a null pointer");
  const std::vector<int64_t> shape(array.shape, array.shape + array.ndim);
  const Shape sizes(shape.begin(), shape.end());
  const Shape dense = contiguous_strides(sizes);
  const bool is_empty = std::ranges::count(shape, 0) > 0;
  std::vector<int64_t> strides(shape.size());
  for (size_t d = 0; d < shape.size(); ++d) {
    strides[d] = array.strides == nullptr ? dense[d].value() : array.strides[d];
    if (strides[d] < 0 && shape[d] > 1 && !is_empty) return std::nullopt;
    if (strides[d] < 0) strides[d] = dense[d].value();
  }
  check(array.data != nullptr || is_empty, "expected elements, but got a null pointer");
  std::byte* const data = static_cast<std::byte*>(array.data) + (is_empty ? 0 : array.byte_offset);
  if (reinterpret_cast<uintptr_t>(data) % size_of(real_type(dtype)) != 0) return std::nullopt;
  const Sym bytes = bytes_needed(dtype, sizes, Shape(strides.begin(), strides.end()));
  return Tensor::from_buffer(Buffer(data, bytes.value(), std::move(owner)), dtype, shape, strides);
}

}  // namespace wick::formats
