// The languages that kernels for a GPU are written in.
#pragma once

#include <string_view>

#include "wick/runtime/device.h"

namespace wick::gpu {

/// How one C-like language spells what differs between them. A third, such as Metal's, would be one
/// more of these and one more `runtime::Driver`.
struct Dialect {
  /// Defines the integer types, `GLOBAL`, `LOCAL`, `GROUP`, `THREAD`, `BARRIER`, `CLAIM`, the `as_`
  /// casts of bits, and the conversions of float16. If its devices have warps, it has their
  /// instructions too.
  std::string_view prelude;
  /// Formats of the name, the size of a group and the parameters; and of an array's number, as a
  /// parameter and as a pointer to its bytes.
  std::string_view kernel, array_parameter, array;
  /// Of the arguments: what an array takes, and what every kernel does besides its own.
  int64_t array_bytes, fixed_bytes;
};

extern const Dialect opencl_c, cuda_c;

inline const Dialect& dialect_of(Device device) {
  return device >= Device::Cuda ? cuda_c : opencl_c;
}

}  // namespace wick::gpu
