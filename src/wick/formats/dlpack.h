// Tensors as DLPack describes them.
#pragma once

#include <dlpack/dlpack.h>

#include <memory>
#include <optional>

#include "wick/tensor/tensor.h"

namespace wick::formats {

DLDataType dlpack_type(DType dtype);

/// A tensor over the host memory that `owner` keeps. Nothing if that memory runs backwards or is
/// misaligned, which a tensor's never does.
std::optional<Tensor> view_of(const DLTensor& array, std::shared_ptr<void> owner);

}  // namespace wick::formats
