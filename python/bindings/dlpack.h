// Tensors that share their memory with other array libraries.
#pragma once

#include <nanobind/nanobind.h>

#include "wick/tensor/tensor.h"

namespace wick::python {

namespace nb = nanobind;

/// Whether the object is a DLPack capsule or can make one.
bool has_dlpack(nb::handle object);

/// Shares the object's memory, or copies it where a tensor could not use that memory safely.
Tensor from_dlpack(nb::handle object);
/// Likewise for an argument, whose copy the caller never sees. It refuses writes, which would be
/// lost.
Tensor operand_from_dlpack(nb::handle object);

/// An object whose `__dlpack__` offers the tensor's memory.
nb::object to_dlpack_source(const Tensor& tensor);

/// An array over the tensor's memory.
nb::object to_numpy(const Tensor& tensor);

/// A capsule of the first DLPack, which is the quickest to make.
nb::object to_capsule(const Tensor& tensor);

}  // namespace wick::python
