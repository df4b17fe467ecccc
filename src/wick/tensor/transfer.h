// Plain copies of memory from one device to another.
#pragma once

#include "wick/tensor/tensor.h"

namespace wick {

/// The address of a real tensor's first element on its own device.
void* address_of(const Tensor& x);

std::shared_ptr<Storage> copy_of(const Storage& storage, Device device);

/// A real tensor with the same strides in a new storage, which holds all from its first element to
/// its last.
Tensor copy_of(const Tensor& x, Device device);

/// A real tensor's values, plain to read in the host's memory: itself, unless it is on an
/// accelerator or mirrored.
Tensor on_host(const Tensor& x);

}  // namespace wick
