// `nested`, and the methods that only a nested tensor has.
#include "wick/transforms/nested.h"

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"
#include "python/bindings/dlpack.h"
#include "wick/base/error.h"

namespace wick::python {
namespace {

using namespace nb::literals;

Tensor to_integers(nb::handle object) {
  if (has_dlpack(object)) return from_dlpack(object);
  const auto items = to_argument(object).to<std::vector<int64_t>>();
  return Tensor::copy_of(items.data(), DType::Int64, {std::ssize(items)});
}

Tensor make_nested(nb::handle source, nb::handle offsets, nb::handle lengths) {
  check(offsets.is_none() || lengths.is_none(),
        "nested: expected offsets or lengths, but got both");
  if (!offsets.is_none()) return nested_from_offsets(from_dlpack(source), to_integers(offsets));
  if (!lengths.is_none()) return nested_from_padded(from_dlpack(source), to_integers(lengths));
  check(!has_dlpack(source), "nested: expected a list of tensors, or one with offsets or lengths");
  std::vector<Tensor> members;
  for (const nb::handle member : source) members.push_back(from_dlpack(member));
  return nested(members);
}

Tensor pad(const Tensor& self, nb::handle padding, nb::handle length) {
  const auto value = to_argument(padding).to<Scalar>();
  const auto size = to_argument(length).to<std::optional<Sym>>();
  const nb::gil_scoped_release release;
  return to_padded(self, value, size);
}

}  // namespace

void bind_nested(nb::module_& module, nb::class_<Tensor>& tensor_class) {
  module.def(
      "nested", &make_nested, "source"_a, "offsets"_a = nb::none(), nb::kw_only(),
      "lengths"_a = nb::none(),
      "A nested tensor: a copy of a list of tensors, a view of values at their offsets, or a "
      "copy of the first rows of each member of a padded tensor.");
  tensor_class.def_prop_ro("is_nested", &is_nested)
      .def("values", &values, "A view of a nested tensor's members, end to end.")
      .def("offsets", &offsets, "Where each member begins in the values, and then their end.")
      .def("lengths", &lengths, "The ragged size of each member.")
      .def("to_padded", &pad, "padding"_a = 0, "length"_a = nb::none(),
           "A dense copy, padded to this length or else to that of the longest member.");
}

}  // namespace wick::python
