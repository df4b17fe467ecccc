// The dtypes in which wick holds the tensors of PyTorch's files.
#pragma once

#include <optional>
#include <string_view>

#include "wick/base/dtype.h"

namespace wick::formats {

/// Whether it is one of the float8 dtypes that wick decodes.
constexpr bool is_float8(std::string_view name) {
  return name == "float8_e4m3fn" || name == "float8_e5m2";
}

/// The dtype of this name, or for float8 that of its bits.
inline std::optional<DType> held_dtype(std::string_view name) {
  return is_float8(name) ? DType::UInt8 : parse_dtype(name);
}

}  // namespace wick::formats
