// The registry, as `wick.ops`, as functions and methods with torch's names, and as Python's signs.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <map>

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"
#include "python/bindings/overloads.h"
#include "python/bindings/wide_integers.h"

namespace wick::python {
namespace {

/// A special method, such as "add" for `__add__`, and the operator behind it.
struct Sign {
  const char* method;
  const char* name;
};

constexpr auto unary_signs = std::to_array<Sign>({
    {"neg", "neg"},
    {"abs", "abs"},
    {"invert", "bitwise_not"},
});
constexpr auto comparison_signs = std::to_array<Sign>({
    {"eq", "eq"},
    {"ne", "ne"},
    {"lt", "lt"},
    {"le", "le"},
    {"gt", "gt"},
    {"ge", "ge"},
});
constexpr auto arithmetic_signs = std::to_array<Sign>({
    {"add", "add"},
    {"sub", "sub"},
    {"mul", "mul"},
    {"truediv", "div"},
    {"floordiv", "floor_divide"},
    {"mod", "remainder"},
    {"pow", "pow"},
    {"matmul", "matmul"},
    {"and", "bitwise_and"},
    {"or", "bitwise_or"},
    {"xor", "bitwise_xor"},
    {"lshift", "bitwise_left_shift"},
    {"rshift", "bitwise_right_shift"},
});

using OverloadsByName = std::map<std::string, Overloads>;

OverloadsByName overloads_in(const std::string& space) {
  OverloadsByName groups;
  for (const Operator* overload : all_operators()) {
    const Schema& schema = overload->schema();
    if (schema.space != space) continue;
    Overloads& group = groups[schema.name];
    group.name = schema.name;
    group.operators.push_back(overload);
  }
  return groups;
}

/// With no overloads if there is no such operator: a call then says so.
Overloads named(const OverloadsByName& groups, const std::string& name) {
  const auto found = groups.find(name);
  return found == groups.end() ? Overloads{name, {}} : found->second;
}

void bind_registry(nb::module_& module) {
  nb::class_<Parameter>(module, "Parameter")
      .def_ro("name", &Parameter::name)
      .def_ro("type", &Parameter::type)
      .def_ro("keyword_only", &Parameter::keyword_only)
      .def_prop_ro("has_default",
                   [](const Parameter& self) { return self.default_value.has_value(); });

  nb::class_<Operator>(module, "Operator", "One overload, called as its ATen schema says.")
      .def("__call__",
           [](const Operator& self, const nb::args& args, const nb::kwargs& kwargs) {
             return call(self, to_arguments(args, kwargs));
           })
      .def("__repr__", [](const Operator& self) { return to_string(self.schema()); })
      .def_prop_ro("name", [](const Operator& self) { return self.schema().qualified_name(); })
      .def_prop_ro("_per_element", [](const Operator& self) { return self.has(PerElement); })
      .def_prop_ro("_parameters", [](const Operator& self) { return self.schema().parameters; })
      .def_prop_ro("_returns", [](const Operator& self) { return self.schema().returns; });

  nb::class_<Overloads>(module, "Overloads", nb::dynamic_attr(),
                        "The overloads of one name. A call chooses by the arguments' types.")
      .def("__call__",
           [](const Overloads& self, const nb::args& args, const nb::kwargs& kwargs) {
             return self.call(to_arguments(args, kwargs));
           })
      .def("__repr__", &Overloads::schemas);

  module.def("all_operators", &all_operators, nb::rv_policy::reference);
  module.def("overloads_in", [](const std::string& space) {
    nb::dict groups;
    for (const auto& [name, overloads] : overloads_in(space)) {
      const nb::object group = nb::cast(overloads, nb::rv_policy::copy);
      for (const Operator* overload : overloads.operators) {
        const std::string qualified = overload->schema().qualified_name();
        nb::setattr(group, qualified.substr(qualified.rfind('.') + 1).c_str(),
                    nb::cast(overload, nb::rv_policy::reference));
      }
      groups[name.c_str()] = group;
    }
    return groups;
  });
}

/// "linalg_svd" goes to the submodule `linalg` as "svd", and the rest to `functions`.
void bind_functions(nb::module_& module, const OverloadsByName& groups) {
  for (const auto& [name, overloads] : groups) {
    if (name.starts_with('_') || name.ends_with('_')) continue;
    const std::string prefix = name.substr(0, name.find('_'));
    const bool is_grouped = prefix == "fft" || prefix == "linalg" || prefix == "special";
    const auto function = [overloads = overloads](const nb::args& args, const nb::kwargs& kwargs) {
      return overloads.call(to_arguments(args, kwargs));
    };
    module.def_submodule(is_grouped ? prefix.c_str() : "functions")
        .def(name.substr(is_grouped ? prefix.size() + 1 : 0).c_str(), function,
             overloads.schemas().c_str());
  }
}

/// Returns the names that it added.
nb::list bind_methods(nb::class_<Tensor>& tensor_class, const OverloadsByName& groups) {
  const auto takes_self = [](const Operator* overload) {
    return self_position(overload->schema()).has_value();
  };
  nb::list added;
  for (const auto& [name, overloads] : groups) {
    if (name.starts_with('_') || nb::hasattr(tensor_class, name.c_str())) continue;
    if (std::ranges::none_of(overloads.operators, takes_self)) continue;
    const auto method = [overloads = overloads](nb::handle_t<Tensor> self, const nb::args& args,
                                                const nb::kwargs& kwargs) {
      return overloads.call_as_method(to_arguments(args, kwargs, self));
    };
    tensor_class.def(name.c_str(), method, overloads.schemas().c_str());
    added.append(name);
  }
  return added;
}

enum class Side : uint8_t { Left, Right };

/// Answers `NotImplemented` to anything but a tensor or a number, so that `t == None` is false.
void bind_binary(nb::class_<Tensor>& tensor_class, const std::string& method, Overloads overloads,
                 Side side = Side::Left) {
  const auto apply = [overloads = std::move(overloads), side](nb::handle_t<Tensor> self,
                                                              nb::handle object) -> nb::object {
    const std::optional<double> wide = as_float_beside(self, object);
    Argument other = wide ? *wide : to_leaf(object).value_or(Argument());
    if (other.get_if<Tensor>() == nullptr && other.get_if<Scalar>() == nullptr) {
      return nb::not_implemented();
    }
    Arguments arguments{.first = side == Side::Left ? self : object};
    arguments.positional.reserve(usual_parameters);
    arguments.positional.emplace_back(nb::cast<const Tensor&>(self));
    arguments.positional.insert(
        side == Side::Left ? arguments.positional.end() : arguments.positional.begin(),
        std::move(other));
    return overloads.call(std::move(arguments));
  };
  tensor_class.def(fmt::format("__{}__", method).c_str(), apply, nb::arg("other").none());
}

void bind_signs(nb::class_<Tensor>& tensor_class, const OverloadsByName& groups) {
  for (const Sign& sign : unary_signs) {
    tensor_class.def(fmt::format("__{}__", sign.method).c_str(),
                     [overloads = named(groups, sign.name)](const Tensor& self) {
                       return overloads.call({.positional = {self}});
                     });
  }
  for (const Sign& sign : comparison_signs) {
    bind_binary(tensor_class, sign.method, named(groups, sign.name));
  }
  for (const Sign& sign : arithmetic_signs) {
    const std::string method = sign.method;
    const std::string name = sign.name;
    bind_binary(tensor_class, method, named(groups, name));
    bind_binary(tensor_class, "r" + method, named(groups, name), Side::Right);
    if (method != "matmul") bind_binary(tensor_class, "i" + method, named(groups, name + "_"));
  }
}

}  // namespace

void bind_operators(nb::module_& module, nb::class_<Tensor>& tensor_class) {
  const OverloadsByName aten = overloads_in("aten");
  bind_registry(module);
  bind_functions(module, aten);
  module.attr("operator_methods") = bind_methods(tensor_class, aten);
  bind_signs(tensor_class, aten);
}

}  // namespace wick::python
