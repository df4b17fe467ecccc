// The extension module `wick._core`: its errors, dtypes and process-wide settings.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "python/bindings/bindings.h"
#include "wick.h"
#include "wick/base/error.h"
#include "wick/base/excerpt.h"
#include "wick/platform/thread.h"
#include "wick/runtime/cancellation.h"
#include "wick/runtime/exec/interruption.h"
#include "wick/runtime/stats.h"
#include "wick/runtime/threads.h"
#include "wick/tensor/generator.h"

namespace wick::python {
namespace {

using namespace nb::literals;

/// A message may quote a damaged file, so it need not be UTF-8, or an argument of any size.
template <class E>
nb::object bind_error(nb::module_& module, const char* name, nb::handle base) {
  nb::object type =
      nb::steal(PyErr_NewException(fmt::format("wick.{}", name).c_str(), base.ptr(), nullptr));
  module.attr(name) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const E& error) {
          const std::string text = excerpt_lines(error.what());
          const nb::object message =
              nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
          if (message) PyErr_SetObject(static_cast<PyObject*>(raised), message.ptr());
        }
      },
      type.inc_ref().ptr());
  return type;
}

void bind_errors(nb::module_& module) {
  // A later translator is tried first, so the base comes before the kinds.
  const nb::object base = bind_error<Error>(module, "Error", PyExc_RuntimeError);
  bind_error<UnsupportedError>(module, "UnsupportedError", base);
  bind_error<DataDependentError>(module, "DataDependentError", base);
  bind_error<OutOfMemoryError>(module, "OutOfMemoryError", base);
  bind_error<CancelledError>(module, "CancelledError", base);
}

/// Python handles signals only on its main thread, and only when it is asked to.
void handle_signals() {
  if (!platform::is_main_thread()) return;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void bind_dtypes(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "dtype", "The type of a tensor's elements.");
  for (int i = 0; i < dtype_count; ++i) {
    dtypes.value(to_string(static_cast<DType>(i)).c_str(), static_cast<DType>(i));
  }
  const auto name = [](DType self) { return nb::str(fmt::format("wick.{}", self).c_str()); };
  dtypes.export_values().def("__repr__", name).def("__str__", name);
  dtypes.def_prop_ro("itemsize", &size_of)
      .def_prop_ro("is_floating_point", &is_floating)
      .def_prop_ro("is_complex", &is_complex);
}

void bind_random(nb::module_& module) {
  nb::class_<Generator>(module, "Generator", "A stream of random numbers of its own.")
      .def(nb::init<uint64_t>(), "seed"_a)
      .def("manual_seed", &Generator::reseed, "seed"_a, "Starts the stream again from this seed.")
      .def(
          "get_state",
          [](const Generator& self) {
            const auto [seed, offset] = self.advance(0);
            return nb::make_tuple(seed, offset);
          },
          "The seed and the number of draws so far.")
      .def(
          "set_state",
          [](const Generator& self, std::pair<uint64_t, uint64_t> state) {
            self.restore({state.first, state.second});
          },
          "state"_a, "Goes on from a state that `get_state` gave.");
  module.attr("default_generator") = nb::cast(default_generator(), nb::rv_policy::copy);
  module.def("manual_seed", &manual_seed, "seed"_a, "Seeds the default generator.");
}

void bind_cancellation(nb::module_& module) {
  nb::class_<Cancellation>(module, "Cancellation", "Stops calls from another thread.")
      .def(nb::init())
      .def("cancel", &Cancellation::cancel,
           "Makes the calls under `run`, and any later ones, raise CancelledError.")
      .def("is_cancelled", &Cancellation::is_cancelled)
      .def(
          "run",
          [](const Cancellation& self, const nb::callable& function, const nb::args& args,
             const nb::kwargs& kwargs) {
            return self.run([&] { return function(*args, **kwargs); });
          },
          "Calls a model, or any function, so that `cancel` stops wick's work in it.");
}

nb::dict present_devices() {
  nb::dict found;
  for (const auto& [device, is_present, description] : devices()) {
    if (is_present) found[to_string(device).c_str()] = description.c_str();
  }
  return found;
}

nb::dict stats_as_dict() {
  const Stats totals = stats();
  nb::dict dict;
  dict["kernels_built"] = totals.kernels_built;
  dict["launches"] = totals.launches;
  dict["bytes_allocated"] = totals.bytes_allocated;
  return dict;
}

int run_command(const std::vector<nb::bytes>& arguments) {
  std::vector<std::string> words{"wick"};
  for (const nb::bytes& argument : arguments) words.emplace_back(argument.c_str());
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  const nb::gil_scoped_release release;
  return wick_main(static_cast<int>(words.size()), argv.data());
}

void bind(nb::module_& module) {
  // Arrays of other libraries may rightly hold tensors until the process ends.
  nb::set_leak_warnings(false);
  module.attr("__version__") = WICK_VERSION;

  runtime::set_interruption_check(handle_signals);
  bind_errors(module);
  let_daemon_threads_outlive_python();
  bind_dtypes(module);
  bind_random(module);
  bind_cancellation(module);
  nb::class_<Tensor> tensor_class = bind_tensor(module);
  bind_subscripts(tensor_class);
  bind_nested(module, tensor_class);
  bind_operators(module, tensor_class);
  bind_compile(module);
  bind_grad(module);
  bind_files(module);
  bind_model(module);
  bind_torch_backend(module);
  bind_custom_operators(module);
  for (const char* name : {"dtype", "Cancellation", "Generator", "Tensor", "Model"}) {
    nb::setattr(nb::getattr(module, name), "__module__", nb::str("wick"));
  }

  module.def("get_num_threads", &num_threads, "How many threads a call may use.");
  module.def("set_num_threads", &set_num_threads, "count"_a,
             nb::call_guard<nb::gil_scoped_release>(), "Sets how many threads a call may use.");
  module.def("devices", &present_devices,
             "The name of each device that is present, with what it is.");
  module.def(
      "synchronize", [](std::string_view device) { synchronize(parse_device(device)); }, "device"_a,
      nb::call_guard<nb::gil_scoped_release>(), "Waits for all that was launched on a device.");
  module.def("stats", &stats_as_dict, "Running totals of the work that this process has done.");
  module.def("run_command", &run_command, "arguments"_a);
}

}  // namespace
}  // namespace wick::python

NB_MODULE(_core, module) { wick::python::bind(module); }
