// Gradients of functions of flat lists, which `wick.grad` and its kin bring any nesting to.
#include "wick/transforms/grad.h"

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"

namespace wick::python {
namespace {

detail::Differentiable from_python(const nb::callable& function) {
  return [&function](const Argument& traced) {
    const nb::gil_scoped_acquire gil;
    return to_argument(function(to_python(traced)));
  };
}

template <class Function, class... Arguments>
auto without_gil(const Function& function, const Arguments&... arguments) {
  const nb::gil_scoped_release release;
  return function(arguments...);
}

}  // namespace

void bind_grad(nb::module_& module) {
  module.def("value_and_grad", [](const nb::callable& function, const nb::list& primals) {
    const auto call = [](const auto&... all) { return detail::value_and_grad(all...); };
    return to_python(Argument(without_gil(call, from_python(function), to_argument(primals))));
  });
  module.def("vjp", [](const nb::callable& function, const nb::list& primals) {
    const auto both = without_gil(detail::vjp, from_python(function), to_argument(primals));
    const auto pull_back = [boxed = both.second](const nb::list& gradients) {
      return to_python(without_gil(boxed, to_argument(gradients)));
    };
    return nb::make_tuple(to_python(both.first), nb::cpp_function(pull_back));
  });
}

}  // namespace wick::python
