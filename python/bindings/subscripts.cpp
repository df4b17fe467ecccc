// `t[...]` and `t[...] = value`.
#include <nanobind/stl/string.h>

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"
#include "wick/base/error.h"
#include "wick/base/excerpt.h"
#include "wick/ops/subscript.h"

namespace wick::python {
namespace {

/// As `wick.tensor` makes it.
Tensor from_python_data(nb::handle data, std::optional<DType> dtype = {}) {
  const nb::object make = nb::module_::import_("wick._creation").attr("tensor");
  return nb::cast<Tensor>(dtype ? make(data, nb::arg("dtype") = *dtype) : make(data));
}

std::optional<Sym> to_bound(nb::handle object) {
  if (object.is_none()) return std::nullopt;
  if (nb::isinstance<Scalar>(object)) return to_argument(object).to<Sym>();
  // As in Python, a bound beyond all sizes is clipped.
  const Py_ssize_t bound = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (bound == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return bound;
}

Subscript to_subscript(nb::handle object) {
  if (object.is_none()) return new_axis;
  if (object.ptr() == Py_Ellipsis) return ellipsis;
  if (PySlice_Check(object.ptr())) {
    return Slice{to_bound(object.attr("start")), to_bound(object.attr("stop")),
                 to_bound(object.attr("step")).value_or(1)};
  }
  if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object))
    return from_python_data(object,
                            nb::len(object) == 0 ? std::optional(DType::Int64) : std::nullopt);
  const Argument leaf = to_leaf(object).value_or(Argument());
  if (const auto* tensor = leaf.get_if<Tensor>()) return *tensor;
  const auto* number = leaf.get_if<Scalar>();
  if (number == nullptr || category(number->dtype()) > 1)
    fail("expected an integer, a slice, None, ... or a tensor as an index, got {}",
         excerpt(nb::repr(object).c_str()));
  if (number->dtype() == DType::Bool) return from_python_data(object);
  return number->to_sym();
}

std::vector<Subscript> to_subscripts(nb::handle index) {
  std::vector<Subscript> subscripts;
  if (!nb::isinstance<nb::tuple>(index)) {
    subscripts.push_back(to_subscript(index));
  } else {
    subscripts.reserve(nb::len(index));
    for (const nb::handle item : nb::borrow<nb::tuple>(index))
      subscripts.push_back(to_subscript(item));
  }
  return subscripts;
}

Tensor get_item(const Tensor& self, nb::handle index) {
  const std::vector<Subscript> subscripts = to_subscripts(index);
  const nb::gil_scoped_release release;
  return at(self, subscripts);
}

void set_item(const Tensor& self, nb::handle index, nb::handle value) {
  const std::vector<Subscript> subscripts = to_subscripts(index);
  const std::optional<Argument> leaf = to_leaf(value);
  const Tensor source = leaf ? leaf->to<Tensor>() : from_python_data(value, self.dtype());
  const nb::gil_scoped_release release;
  assign(self, subscripts, source);
}

}  // namespace

void bind_subscripts(nb::class_<Tensor>& tensor_class) {
  tensor_class.def("__getitem__", &get_item, nb::arg("index").none())
      .def("__setitem__", &set_item, nb::arg("index").none(), nb::arg("value"));
}

}  // namespace wick::python
