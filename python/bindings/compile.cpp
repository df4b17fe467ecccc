// What `wick.compile` keeps its traces in.
#include "wick/transforms/compile.h"

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"

namespace wick::python {
namespace {

using detail::Compilations;

nb::object call(const Compilations& self, const nb::list& leaves, const nb::callable& function) {
  const auto arguments = to_argument(leaves).to<Argument::List>();
  Argument results;
  {
    const nb::gil_scoped_release release;
    results = self.call(arguments, [&](const Argument::List& traced) {
      const nb::gil_scoped_acquire gil;
      return to_argument(function(to_python(Argument(traced))));
    });
  }
  return to_python(results);
}

}  // namespace

void bind_compile(nb::module_& module) {
  nb::class_<Compilations>(module, "Compilations")
      .def("__init__",
           [](Compilations* self, bool dynamic) { new (self) Compilations({.dynamic = dynamic}); })
      .def("call", &call);
}

}  // namespace wick::python
