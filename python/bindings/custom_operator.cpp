// `define_operator`, and the symbolic numbers that its functions may meet.
#include "wick/model/custom_operator.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"
#include "wick/base/error.h"
#include "wick/formats/pt2/arithmetic.h"
#include "wick/tensor/schema.h"

namespace wick::python {
namespace {

using namespace nb::literals;

/// Calls a Python function as PyTorch calls a custom operator's. Like the registry, it is never
/// destroyed, and so it can be copied without the GIL.
class Callback {
 public:
  Callback(const nb::callable& function, Schema schema)
      : function_(nb::handle(function).inc_ref()), schema_(std::move(schema)) {}

  nb::object operator()(const Argument::List& arguments) const {
    nb::list args;
    nb::dict kwargs;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Parameter& parameter = schema_.parameters[i];
      if (parameter.keyword_only) {
        kwargs[parameter.name.c_str()] = to_python(arguments[i]);
      } else {
        args.append(to_python(arguments[i]));
      }
    }
    return function_(*args, **kwargs);
  }

 private:
  nb::handle function_;
  Schema schema_;
};

std::vector<ResultType> to_result_types(nb::handle pairs) {
  std::vector<ResultType> types;
  for (const Argument& item : to_argument(pairs).to<Argument::List>()) {
    const auto* pair = item.get_if<Argument::List>();
    check(pair != nullptr && pair->size() == 2,
          "expected a list of (dtype, shape) from the shape rule, but got the item {}", item);
    types.push_back({pair->front().to<DType>(), pair->back().to<Shape>()});
  }
  return types;
}

void define(std::string_view schema, const nb::callable& function,
            const std::optional<nb::callable>& shape_rule) {
  const Schema parsed = Schema::parse(schema);
  const auto run = [callback = Callback(function, parsed)](const Argument::List& arguments) {
    const nb::gil_scoped_acquire gil;
    return to_argument(callback(arguments));
  };
  if (!shape_rule) return define_operator(schema, run);
  define_operator(schema, run,
                  [callback = Callback(*shape_rule, parsed)](const Argument::List& arguments) {
                    const nb::gil_scoped_acquire gil;
                    return to_result_types(callback(arguments));
                  });
}

/// `function` is the name that `formats::calculate` knows.
void bind_sign(nb::class_<Scalar>& symbolic, const std::string& method, const std::string& function,
               bool reflected = false) {
  const auto apply = [function, reflected](const Scalar& self, nb::handle object) -> nb::object {
    const Argument other = to_leaf(object).value_or(Argument());
    const auto* number = other.get_if<Scalar>();
    if (number == nullptr) return nb::not_implemented();
    return to_python(Argument(reflected ? formats::calculate(function, {*number, self})
                                        : formats::calculate(function, {self, *number})));
  };
  symbolic.def(fmt::format("__{}__", method).c_str(), apply, nb::arg("other").none());
}

void bind_symbolic(nb::module_& module) {
  nb::class_<Scalar> symbolic(module, "Symbolic",
                              "A number of a trace whose value comes with each call. Turning it "
                              "into a plain one makes the trace hold only for its present value.");
  symbolic.def("__repr__", [](const Scalar& self) { return to_string(self); })
      .def("__bool__", &Scalar::to_bool)
      .def("__int__", &Scalar::to_int)
      .def("__index__", [](const Scalar& self) { return Argument(self).to<int64_t>(); })
      .def("__float__", &Scalar::to_double);
  for (const char* name : {"neg", "pos", "abs", "floor", "ceil", "trunc"}) {
    symbolic.def(fmt::format("__{}__", name).c_str(), [name](const Scalar& self) {
      return to_python(Argument(formats::calculate(name, {self})));
    });
  }
  for (const char* name : {"eq", "ne", "lt", "le", "gt", "ge"}) bind_sign(symbolic, name, name);
  for (const std::string name : {"add", "sub", "mul", "truediv", "floordiv", "mod", "pow"}) {
    bind_sign(symbolic, name, name);
    bind_sign(symbolic, "r" + name, name, true);
  }
}

}  // namespace

void bind_custom_operators(nb::module_& module) {
  bind_symbolic(module);
  module.def("define_operator", &define, "schema"_a, "function"_a, nb::kw_only(),
             "shape_rule"_a = nb::none(),
             "Defines the operator that an archive names: as a composition of wick's operators, "
             "or, with a shape rule, as a function that runs at each call.");
}

}  // namespace wick::python
