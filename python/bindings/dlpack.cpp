#include "python/bindings/dlpack.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <optional>
#include <vector>

#include "wick/base/error.h"
#include "wick/formats/dlpack.h"
#include "wick/tensor/write_protection.h"

namespace wick::python {
namespace {

using namespace nb::literals;

/// Writable memory of any dtype, shape and strides.
using Array = nb::ndarray<>;

nb::object capsule_of(nb::handle object) {
  if (PyCapsule_CheckExact(object.ptr())) return nb::borrow(object);
  const nb::object method = object.attr("__dlpack__");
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
  // nanobind has its own copies of DLPack's structs, and only reads the sizes.
  return formats::view_of({.data = array->data(),
                           .device = {static_cast<DLDeviceType>(array->device_type())},
                           .ndim = static_cast<int>(array->ndim()),
                           .dtype = std::bit_cast<DLDataType>(array->dtype()),
                           .shape = const_cast<int64_t*>(array->shape_ptr()),
                           .strides = const_cast<int64_t*>(array->stride_ptr())},
                          array);
}

std::optional<Tensor> share_or_copy(nb::handle object) {
  if (std::optional<Tensor> shared = share(capsule_of(object))) return shared;
  if (!nb::hasattr(object, "__dlpack__")) return std::nullopt;
  const std::optional<Tensor> copy = share(object.attr("__dlpack__")("copy"_a = true));
  if (!copy) return std::nullopt;
  return write_protected(*copy, "an array that is read-only, reversed or misaligned");
}

/// PyTorch does not export a tensor that requires grad, and DLPack cannot say that one is lazily
/// conjugated or negated. These calls copy only a tensor that is.
std::optional<Tensor> from_torch(nb::handle object) {
  const nb::object detached = object.attr("detach")();
  const nb::object resolved = detached.attr("resolve_conj")().attr("resolve_neg")();
  std::optional<Tensor> tensor = share_or_copy(resolved);
  if (!tensor || resolved.is(detached)) return tensor;
  return write_protected(*tensor, "a tensor that is conjugated or negated lazily");
}

template <class... Framework>
nb::object export_as(const Tensor& tensor) {
  void* const data = tensor.data();
  const std::vector<int64_t> sizes = tensor.shape();
  const std::vector<size_t> shape(sizes.begin(), sizes.end());
  std::vector<int64_t> strides(shape.size());
  std::ranges::transform(tensor.strides(), strides.begin(), &Sym::value);
  const nb::object owner = nb::cast(tensor, nb::rv_policy::copy);
  return nb::ndarray<Framework...>(
             data, shape.size(), shape.data(), owner, strides.data(),
             std::bit_cast<nb::dlpack::dtype>(formats::dlpack_type(tensor.dtype())),
             nb::device::cpu::value)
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
    std::optional<Tensor> tensor =
        nb::hasattr(object, "resolve_neg") ? from_torch(object) : share_or_copy(object);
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
  nb::object array = export_as<nb::numpy>(tensor);
  if (is_write_protected(*tensor.storage())) array.attr("setflags")("write"_a = false);
  return array;
}

}  // namespace wick::python
