// Copies, and changes of dtype, device and memory format.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// Returns `self` where nothing would change, unless `copy` is set.
extern const Op<Tensor(const Tensor& self, DType dtype, bool non_blocking, bool copy,
                       const MemoryFormat& memory_format)>
    to;
extern const Op<Tensor(const Tensor& self, std::optional<Device> device, std::optional<DType> dtype,
                       bool non_blocking, bool copy)>
    to_device;

extern const Op<Tensor(const Tensor& self, const MemoryFormat& memory_format)> clone, contiguous;

extern const Op<Tensor(const Tensor& self, const Tensor& src, bool non_blocking)> copy_;

}  // namespace wick

#pragma GCC visibility pop
