#include "python/bindings/convert.h"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include "python/bindings/dlpack.h"
#include "wick/base/error.h"
#include "wick/base/excerpt.h"
#include "wick/model/containers.h"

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

[[noreturn]] void refuse(nb::handle object, std::string_view advice = "") {
  fail("expected a tensor, an array, a number, a string, None or a container of these, got {}{}",
       nb::inst_name(object).c_str(), advice);
}

/// A function of the package's Python part. `kept` is never released: a static's destructor would
/// run after the interpreter has gone.
nb::handle cached_function(nb::handle& kept, const char* module, const char* name) {
  if (!kept) kept = nb::getattr(nb::module_::import_(module), name).release();
  return kept;
}

nb::object make_record(std::string_view name, nb::handle keys, nb::handle items,
                       nb::handle context) {
  static nb::handle make;
  return cached_function(make, "wick._records", "make_record")(name, keys, items, context);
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
    fail("expected an integer that fits in int64, got {}", excerpt(nb::str(object).c_str()));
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

Value to_key(nb::handle object) {
  if (nb::isinstance<nb::tuple>(object)) {
    const RecursionGuard guard;
    std::vector<Value> items;
    for (const nb::handle item : object) items.push_back(to_key(item));
    return Value::tuple(std::move(items));
  }
  if (const std::optional<Argument> leaf = to_leaf(object)) {
    if (leaf->is_none() || leaf->get_if<Scalar>() || leaf->get_if<std::string>()) return *leaf;
  }
  if (is_instance(object, "enum", "Enum")) {
    return model::enum_key(nb::str(object.type().attr("__qualname__")).c_str(),
                           nb::str(object.attr("name")).c_str());
  }
  fail("expected a string, a number, None, a member of an enum or a tuple as a key, got {}",
       nb::inst_name(object).c_str());
}

nb::object from_key(const Value& key) {
  if (key.kind() == Value::Kind::Leaf) return to_python(key.leaf());
  if (key.kind() == Value::Kind::Tuple) return to_tuple(key.items(), from_key);
  static nb::handle find;
  return cached_function(find, "wick._enums", "enum_member")(key.type_name(),
                                                             to_python(key["name"]));
}

Value from_sequence(Value::Kind kind, nb::handle object) {
  std::vector<Value> items;
  for (const nb::handle item : object) items.push_back(to_value(item));
  return {kind, std::move(items)};
}

Value from_mapping(nb::handle object) {
  std::vector<Value> keys;
  std::vector<Value> items;
  for (const nb::handle key : object) {
    keys.push_back(to_key(key));
    items.push_back(to_value(object[key]));
  }
  return model::make_dict(std::move(keys), std::move(items));
}

/// Nothing unless the object's class has a way of its own to take it apart.
std::optional<Value> from_registered(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (PyTuple_CheckExact(raw) || PyList_CheckExact(raw) || PyDict_CheckExact(raw))
    return std::nullopt;
  static nb::handle take_apart;
  const nb::object parts = cached_function(take_apart, "wick._registered", "take_apart")(object);
  if (parts.is_none()) return std::nullopt;
  return model::make_container(nb::cast<std::string>(parts[0]), to_value(parts[1]),
                               from_sequence(Value::Kind::List, parts[2]).items());
}

Value from_fields(Value::Kind kind, nb::handle object, nb::handle names) {
  std::vector<Value> items;
  std::vector<Value::Key> keys;
  for (const nb::handle name : names) {
    items.push_back(to_value(object.attr(name)));
    keys.emplace_back(nb::cast<std::string>(name));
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
  if (has_dlpack(object)) return operand_from_dlpack(object);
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
  if (std::optional<Value> registered = from_registered(object)) return *std::move(registered);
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
  refuse(object, "; a class of your own must be registered with torch.utils._pytree");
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
  if (value.kind() == List) return nb::list(nb::handle(items));
  if (value.kind() == Dict) {
    nb::dict dict;
    for (size_t i = 0; i < items.size(); ++i) dict[from_key(model::key_at(value, i))] = items[i];
    return dict;
  }
  if (value.kind() == Tuple && !value.context()) return items;
  const nb::tuple keys = to_tuple(value.keys(), [](const auto& key) { return nb::cast(key); });
  return make_record(value.type_name(), keys, items,
                     value.context() ? to_python(*value.context()) : nb::none());
}

nb::object named_tuple(std::string_view name, const nb::tuple& fields, const nb::tuple& items) {
  return make_record(name, fields, items, nb::none());
}

}  // namespace wick::python
