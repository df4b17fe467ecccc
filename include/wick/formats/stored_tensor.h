// Tensors over the bytes of a file, whose description of them is not trusted.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "wick/tensor/tensor.h"

#pragma GCC visibility push(default)

namespace wick::formats {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// The size of a contiguous tensor. Refuses negative numbers and overflow.
int64_t checked_bytes(DType dtype, const std::vector<int64_t>& sizes);

/// The bytes themselves, or a copy of them if they do not lie at a multiple of `alignment`.
std::shared_ptr<Storage> storage_of(Buffer bytes, int64_t alignment = 8);

/// Refuses negative numbers, overflow, and any element outside the storage.
Tensor checked_view(std::shared_ptr<Storage> storage, DType dtype,
                    const std::vector<int64_t>& sizes, const std::vector<int64_t>& strides,
                    int64_t offset);

/// A contiguous tensor, which must take up exactly these bytes.
Tensor dense_tensor(Buffer bytes, DType dtype, const std::vector<int64_t>& sizes);

/// A CPU tensor's elements in row-major order, copied only if they do not already lie so.
Buffer dense_bytes(const Tensor& tensor);

}  // namespace wick::formats

#pragma GCC visibility pop
