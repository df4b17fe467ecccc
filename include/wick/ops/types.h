// The parameter lists and signatures that several families of operators have in common.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "wick/tensor/operator.h"

#pragma GCC visibility push(default)

namespace wick {

using Ints = std::vector<int64_t>;
using Tensors = std::vector<Tensor>;
using OptionalTensor = std::optional<Tensor>;
using TensorPair = std::tuple<Tensor, Tensor>;
using TensorTriple = std::tuple<Tensor, Tensor, Tensor>;

/// "contiguous_format", "channels_last", "channels_last_3d" or "preserve_format".
using MemoryFormat = std::optional<std::string>;

using UnaryOp = Op<Tensor(const Tensor& self)>;
using BinaryOp = Op<Tensor(const Tensor& self, const Tensor& other)>;

/// An operator whose last parameters are ATen's options for a new tensor.
template <class... Leading>
using FactoryOp = Op<Tensor(
    Leading..., const std::optional<DType>& dtype, const std::optional<std::string>& layout,
    const std::optional<Device>& device, const std::optional<bool>& pin_memory)>;

/// A factory that also takes a memory format.
template <class... Leading>
using FormatFactoryOp =
    Op<Tensor(Leading..., const std::optional<DType>& dtype,
              const std::optional<std::string>& layout, const std::optional<Device>& device,
              const std::optional<bool>& pin_memory, const MemoryFormat& memory_format)>;

}  // namespace wick

#pragma GCC visibility pop
