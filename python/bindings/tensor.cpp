// The `Tensor` class: its metadata, its elements as Python numbers, and DLPack.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"
#include "python/bindings/dlpack.h"
#include "python/bindings/overloads.h"
#include "wick/base/element.h"
#include "wick/base/error.h"
#include "wick/formats/print.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/runtime/devices/accelerator.h"
#include "wick/tensor/trace.h"
#include "wick/tensor/transfer.h"
#include "wick/transforms/nested.h"

namespace wick::python {
namespace {

using namespace nb::literals;

nb::object to_integer(const Sym& value) { return to_python(Argument(value)); }

nb::tuple to_integers(const Shape& values) { return to_tuple(values, to_integer); }

/// `index` counts elements of memory from the tensor's first.
nb::object element_at(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (is_complex(dtype)) {
    const auto part = [&](int64_t which) {
      return Element::load(tensor.data(), (2 * index) + which, real_type(dtype)).to_double();
    };
    return nb::cast(std::complex(part(0), part(1)));
  }
  const Element element = Element::load(tensor.data(), index, dtype);
  if (dtype == DType::Bool) return nb::bool_(element.bits() != 0);
  if (is_floating(dtype)) return nb::float_(element.to_double());
  return is_unsigned(dtype) ? nb::int_(element.bits()) : nb::int_(element.to_int());
}

nb::object elements_from(const Tensor& tensor, int64_t dim, int64_t index) {
  if (dim == tensor.dim()) return element_at(tensor, index);
  nb::list rows;
  for (int64_t i = 0; i < tensor.size(dim).value(); ++i) {
    rows.append(elements_from(tensor, dim + 1, index + (i * tensor.stride(dim).value())));
  }
  return rows;
}

nb::object tolist(const Tensor& tensor) {
  check<DataDependentError>(!Trace::active(),
                            "a trace cannot read all of a tensor's elements; item() reads one");
  if (!is_nested(tensor)) return elements_from(on_host(tensor), 0, 0);
  nb::list members;
  for (const Tensor& member : unbind(tensor, 0)) members.append(tolist(member));
  return members;
}

nb::object item(const Tensor& tensor) {
  if (Trace::active()) return to_python(Argument(wick::item(tensor)));
  if (!tensor.numel().is(1)) fail("expected a tensor of one element, got {}", describe(tensor));
  return element_at(on_host(tensor), 0);
}

/// Takes a device, a dtype, both, or a tensor that has them. No overload of ATen's does all that.
nb::object to(const Tensor& self, const nb::args& args, const nb::kwargs& kwargs) {
  Arguments arguments = to_arguments(args, kwargs);
  Argument::List& targets = arguments.positional;
  Keywords& keywords = arguments.keywords;
  for (const Argument& target : targets) {
    if (const auto* like = target.get_if<Tensor>()) {
      keywords.emplace_back("device", like->device());
      keywords.emplace_back("dtype", like->dtype());
    } else if (target.get_if<DType>() != nullptr) {
      keywords.emplace_back("dtype", target);
    } else {
      check(target.get_if<std::string>() != nullptr,
            "to: expected a device, a dtype or a tensor, got {}", target);
      keywords.emplace_back("device", target);
    }
  }
  const Operator* convert = find_operator("aten.to.dtype_layout");
  invariant(convert != nullptr, "aten.to.dtype_layout is not registered");
  return call(*convert, {.positional = {self}, .keywords = std::move(keywords)});
}

nb::object export_capsule(nb::handle_t<Tensor> self, nb::handle copy, nb::handle stream,
                          const nb::kwargs& options) {
  const nb::object source = copy.is(nb::bool_(true)) ? self.attr("clone")() : nb::borrow(self);
  const Tensor& tensor = nb::cast<const Tensor&>(source);
  const nb::object method = to_dlpack_source(tensor).attr("__dlpack__");
  if (!is_accelerator(tensor.device())) return method("stream"_a = stream, **options);
  // 1 is the default stream, which is wick's own, and -1 asks for no ordering.
  const int64_t number = stream.is_none() ? 1 : nb::cast<int64_t>(stream);
  check(number > 0 || number == -1, "expected a CUDA stream, or -1, but got {}", number);
  if (number > 1) runtime::accelerator(tensor.device()).precede(number);
  return method(**options);
}

}  // namespace

nb::class_<Tensor> bind_tensor(nb::module_& module) {
  module.def("from_dlpack", &from_dlpack, nb::arg("array").none(),
             "A tensor over the memory of a NumPy array, a torch tensor or any DLPack object.");

  return nb::class_<Tensor>(module, "Tensor", nb::is_weak_referenceable(),
                            "A strided view of a storage, with PyTorch's methods.")
      .def_prop_ro("shape", [](const Tensor& self) { return to_integers(self.sizes()); })
      .def_prop_ro("ndim", &Tensor::dim)
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("device", [](const Tensor& self) { return to_string(self.device()); })
      .def("__repr__", &printed)
      .def("dim", &Tensor::dim)
      .def("numel",
           [](const Tensor& self) {
             return to_integer((is_nested(self) ? values(self) : self).numel());
           })
      .def("size", [](const Tensor& self) { return to_integers(self.sizes()); })
      .def(
          "size", [](const Tensor& self, int64_t dim) { return to_integer(self.size(dim)); },
          "dim"_a)
      .def("stride", [](const Tensor& self) { return to_integers(self.strides()); })
      .def(
          "stride", [](const Tensor& self, int64_t dim) { return to_integer(self.stride(dim)); },
          "dim"_a)
      .def("storage_offset", [](const Tensor& self) { return to_integer(self.offset()); })
      .def("is_contiguous", &Tensor::is_contiguous)
      .def("is_alias_of", &Tensor::is_alias_of, "other"_a, "Whether both view one storage.")
      .def("to", &to, "This tensor on a device, in a dtype, or both; a copy only if needed.")
      .def("item", &item, "The only element, as a Python number.")
      .def("tolist", &tolist, "The elements, as nested lists of Python numbers.")
      .def("numpy", &to_numpy, "A NumPy array over the same memory.")
      .def("__dlpack__", &export_capsule, nb::kw_only(), "copy"_a = nb::none(),
           "stream"_a = nb::none(), "options"_a)
      .def("__dlpack_device__",
           [](const Tensor& self) { return to_dlpack_source(self).attr("__dlpack_device__")(); });
}

}  // namespace wick::python
