// The parts of the extension module. Each adds its names to the module.
#pragma once

#include <nanobind/nanobind.h>

#include "wick/tensor/tensor.h"

namespace wick::python {

namespace nb = nanobind;

nb::class_<Tensor> bind_tensor(nb::module_& module);
/// Also gives the class a method for each operator whose name it does not have yet.
void bind_operators(nb::module_& module, nb::class_<Tensor>& tensor_class);
void bind_subscripts(nb::class_<Tensor>& tensor_class);
void bind_nested(nb::module_& module, nb::class_<Tensor>& tensor_class);
void bind_compile(nb::module_& module);
void bind_grad(nb::module_& module);
void bind_torch_backend(nb::module_& module);
void bind_direct_call(nb::module_& module);
void bind_storage_marks(nb::module_& module);
void bind_files(nb::module_& module);
void bind_model(nb::module_& module);
void bind_custom_operators(nb::module_& module);
/// Comes after every other exception translator, so that its own is tried first.
void let_daemon_threads_outlive_python();

}  // namespace wick::python
