#include "python/bindings/dlpack.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "wick/base/error.h"

namespace wick::python {
namespace {

using namespace nb::literals;

/// Writable memory of any dtype, shape and strides.
using Array = nb::ndarray<>;

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = [dtype] {
    if (dtype == DType::Bool) return Code::Bool;
    if (dtype == DType::BFloat16) return Code::Bfloat;
    if (is_floating(dtype)) return Code::Float;
    if (is_complex(dtype)) return Code::Complex;
    return is_unsigned(dtype) ? Code::UInt : Code::Int;
  }();
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_from(nb::dlpack::dtype type) {
  for (int i = 0; i < dtype_count; ++i) {
    if (dlpack_type(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  fail<UnsupportedError>("there is no dtype for DLPack's type code {} with {} bits", type.code,
                         type.bits);
}

/// PyTorch does not export a tensor that requires grad, and DLPack cannot say that one is lazily
/// conjugated or negated. These calls copy only a tensor that is.
nb::object without_lazy_state(nb::handle object) {
  if (!nb::hasattr(object, "resolve_neg")) return nb::borrow(object);
  return object.attr("detach")().attr("resolve_conj")().attr("resolve_neg")();
}

nb::object capsule_of(nb::handle object) {
  if (PyCapsule_CheckExact(object.ptr())) return nb::borrow(object);
  const nb::object method = without_lazy_state(object).attr("__dlpack__");
  try {
    return method("max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return method();  // The producer is older than DLPack 1.0.
}

/// Nothing if the memory is read-only, runs backwards or is misaligned: tensors never are.
std::optional<Tensor> share(nb::handle capsule) {
  const auto array = std::make_shared<Array>();
  if (!nb::try_cast(capsule, *array, /*convert=*/false)) return std::nullopt;
  check<UnsupportedError>(array->device_type() == nb::device::cpu::value,
                          "expected an array in CPU memory, got one on DLPack's device type {}",
                          array->device_type());
  const DType dtype = dtype_from(array->dtype());
  if (reinterpret_cast<uintptr_t>(array->data()) % size_of(real_type(dtype)) != 0) {
    return std::nullopt;
  }

  const std::vector<int64_t> shape(array->shape_ptr(), array->shape_ptr() + array->ndim());
  std::vector<int64_t> strides(array->stride_ptr(), array->stride_ptr() + array->ndim());
  int64_t last = 0;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (strides[d] < 0 && shape[d] > 1) return std::nullopt;
    strides[d] = std::abs(strides[d]);
    last += (shape[d] - 1) * strides[d];
  }
  const int64_t bytes = array->size() == 0 ? 0 : (last + 1) * size_of(dtype);
  return Tensor::from_buffer(Buffer(array->data(), bytes, array), dtype, shape, strides);
}

template <class... Framework>
nb::object export_as(const Tensor& tensor) {
  void* const data = tensor.data();
  const std::vector<int64_t> sizes = tensor.shape();
  const std::vector<size_t> shape(sizes.begin(), sizes.end());
  std::vector<int64_t> strides(shape.size());
  std::ranges::transform(tensor.strides(), strides.begin(), &Sym::value);
  const nb::object owner = nb::cast(tensor, nb::rv_policy::copy);
  return nb::ndarray<Framework...>(data, shape.size(), shape.data(), owner, strides.data(),
                                   dlpack_type(tensor.dtype()), nb::device::cpu::value)
      .cast();
}

}  // namespace

bool has_dlpack(nb::handle object) {
  return PyCapsule_CheckExact(object.ptr()) || nb::hasattr(object, "__dlpack__");
}

Tensor from_dlpack(nb::handle object) {
  if (nb::isinstance<Tensor>(object)) return nb::cast<const Tensor&>(object);
  const auto type_name = [object] { return std::string(nb::inst_name(object).c_str()); };
  if (!has_dlpack(object)) fail("expected a tensor or an array, got {}", type_name());
  try {
    std::optional<Tensor> tensor = share(capsule_of(object));
    if (!tensor && nb::hasattr(object, "__dlpack__")) {
      tensor = share(object.attr("__dlpack__")("copy"_a = true));
    }
    if (tensor) return *std::move(tensor);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    fail("cannot use this {}: {}", type_name(), nb::str(error.value()).c_str());
  }
  fail("expected a new DLPack capsule of writable, aligned memory with no negative stride");
}

nb::object to_dlpack_source(const Tensor& tensor) { return export_as<nb::array_api>(tensor); }

nb::object to_capsule(const Tensor& tensor) { return export_as<>(tensor); }

nb::object to_numpy(const Tensor& tensor) {
  check(tensor.dtype() != DType::BFloat16, "NumPy has no bfloat16: use .to(wick.float32) first");
  return export_as<nb::numpy>(tensor);
}

}  // namespace wick::python
