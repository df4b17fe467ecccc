#include "python/bindings/convert.h"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include "python/bindings/dlpack.h"
#include "wick/base/error.h"

namespace wick::python {
namespace {

/// Makes a container that holds itself a `RecursionError` rather than a crash.
class RecursionGuard {
 public:
  RecursionGuard() {
    if (Py_EnterRecursiveCall(" in an argument") != 0) throw nb::python_error();
  }
  ~RecursionGuard() { Py_LeaveRecursiveCall(); }
  RecursionGuard(const RecursionGuard&) = delete;
  RecursionGuard& operator=(const RecursionGuard&) = delete;
};

[[noreturn]] void refuse(nb::handle object) {
  fail("expected a tensor, an array, a number, a string, None or a container of these, got {}",
       nb::inst_name(object).c_str());
}

bool is_list_or_tuple(nb::handle object) {
  return nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object);
}

/// Whether the object's class is, or derives from, the one with this name in this module.
bool is_instance(nb::handle object, const char* module, const char* name) {
  return nb::isinstance(object, nb::module_::import_(module).attr(name));
}

Scalar to_integer(nb::handle object) {
  int64_t value = 0;
  if (!nb::try_cast(object, value)) {
    fail("expected an integer that fits in int64, got {}", nb::str(object).c_str());
  }
  return value;
}

nb::object from_scalar(const Scalar& scalar) {
  if (!scalar.is_constant()) return nb::cast(scalar, nb::rv_policy::copy);
  switch (scalar.dtype()) {
    case DType::Bool: return nb::bool_(scalar.to_bool());
    case DType::Int64: return nb::int_(scalar.to_int());
    case DType::Float64: return nb::float_(scalar.to_double());
    default: return nb::cast(scalar.to_complex());
  }
}

Value::Key to_key(nb::handle object) {
  Value::Key key;
  if (!nb::try_cast(object, key, /*convert=*/false)) {
    fail("expected a string or an integer as a key, got {}", nb::repr(object).c_str());
  }
  return key;
}

Value from_sequence(Value::Kind kind, nb::handle object) {
  std::vector<Value> items;
  for (const nb::handle item : object) items.push_back(to_value(item));
  return {kind, std::move(items)};
}

Value from_mapping(nb::handle object) {
  std::vector<std::pair<Value::Key, Value>> entries;
  for (const nb::handle key : object) entries.emplace_back(to_key(key), to_value(object[key]));
  return Value::dict(std::move(entries));
}

Value from_fields(Value::Kind kind, nb::handle object, nb::handle names) {
  std::vector<Value> items;
  std::vector<Value::Key> keys;
  for (const nb::handle name : names) {
    items.push_back(to_value(object.attr(name)));
    keys.push_back(to_key(name));
  }
  return {kind, std::move(items), std::move(keys), nb::inst_name(object).c_str()};
}

nb::list dataclass_fields(nb::handle object) {
  nb::list names;
  for (const nb::handle field : nb::module_::import_("dataclasses").attr("fields")(object)) {
    names.append(field.attr("name"));
  }
  return names;
}

}  // namespace

std::optional<Argument> to_leaf(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (nb::isinstance<Tensor>(object)) return nb::cast<const Tensor&>(object);
  if (object.is_none()) return Argument();
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return to_integer(object);
  if (PyFloat_Check(raw)) return nb::cast<double>(object);
  if (PyComplex_Check(raw)) return nb::cast<std::complex<double>>(object);
  if (PyUnicode_Check(raw)) return nb::cast<std::string>(object);
  if (is_list_or_tuple(object) || PyDict_Check(raw)) return std::nullopt;
  if (DType dtype{}; nb::try_cast(object, dtype, /*convert=*/false)) return dtype;
  if (nb::isinstance<Scalar>(object)) return nb::cast<const Scalar&>(object);
  if (nb::isinstance<Generator>(object)) return nb::cast<const Generator&>(object);
  if (has_dlpack(object)) return from_dlpack(object);
  if (is_instance(object, "numpy", "generic")) {
    const nb::object item = object.attr("item")();
    if (!item.type().is(object.type())) return to_leaf(item);
  }
  return std::nullopt;
}

Argument to_argument(nb::handle object) {
  if (std::optional<Argument> leaf = to_leaf(object)) return *std::move(leaf);
  if (!is_list_or_tuple(object)) refuse(object);
  const RecursionGuard guard;
  Argument::List items;
  for (const nb::handle item : object) items.push_back(to_argument(item));
  return items;
}

Value to_value(nb::handle object) {
  using enum Value::Kind;
  if (std::optional<Argument> leaf = to_leaf(object)) return *std::move(leaf);
  const RecursionGuard guard;
  if (nb::isinstance<nb::tuple>(object)) {
    if (!nb::hasattr(object, "_fields")) return from_sequence(Tuple, object);
    return from_fields(NamedTuple, object, nb::getattr(object, "_fields"));
  }
  if (nb::isinstance<nb::list>(object)) return from_sequence(List, object);
  if (nb::isinstance<nb::dict>(object) || is_instance(object, "collections.abc", "Mapping")) {
    return from_mapping(object);
  }
  if (nb::hasattr(object.type(), "__dataclass_fields__")) {
    return from_fields(Object, object, dataclass_fields(object));
  }
  if (is_instance(object, "collections", "deque")) return from_sequence(List, object);
  refuse(object);
}

nb::object to_python(const Argument& argument) {
  if (const auto* tensor = argument.get_if<Tensor>()) return nb::cast(*tensor, nb::rv_policy::copy);
  if (const auto* scalar = argument.get_if<Scalar>()) return from_scalar(*scalar);
  if (const auto* text = argument.get_if<std::string>()) return nb::cast(*text);
  if (const auto* dtype = argument.get_if<DType>()) return nb::cast(*dtype);
  if (const auto* device = argument.get_if<Device>()) return nb::cast(to_string(*device));
  if (const auto* generator = argument.get_if<Generator>()) {
    return nb::cast(*generator, nb::rv_policy::copy);
  }
  if (const auto* items = argument.get_if<Argument::List>()) {
    nb::list list;
    for (const Argument& item : *items) list.append(to_python(item));
    return list;
  }
  return nb::none();
}

nb::object to_python(const Value& value) {
  using enum Value::Kind;
  if (value.kind() == Leaf) return to_python(value.leaf());
  nb::tuple items = to_tuple(value.items(), [](const Value& item) { return to_python(item); });
  if (value.kind() == Tuple) return items;
  if (value.kind() == List) return nb::list(nb::handle(items));
  const nb::tuple keys = to_tuple(value.keys(), [](const auto& key) { return nb::cast(key); });
  if (value.kind() != Dict) return named_tuple(value.type_name(), keys, items);
  nb::dict dict;
  for (size_t i = 0; i < keys.size(); ++i) dict[nb::object(keys[i])] = items[i];
  return dict;
}

nb::object named_tuple(std::string_view name, const nb::tuple& fields, const nb::tuple& items) {
  // Never released: a static's destructor would run after the interpreter has gone.
  static nb::handle make;
  if (!make) make = nb::getattr(nb::module_::import_("wick._records"), "make_record").release();
  return make(name, fields, items);
}

}  // namespace wick::python
