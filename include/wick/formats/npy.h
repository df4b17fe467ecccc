// NumPy's .npy and .npz files.
#pragma once

#include <filesystem>

#include "wick/formats/stored_tensor.h"

#pragma GCC visibility push(default)

namespace wick::formats {

/// Whether the data starts as such a file does.
bool is_npy(const Buffer& data);

/// Any version, either byte order, and C or Fortran order. As in NumPy, whatever follows the
/// array is left unread.
Tensor parse_npy(const Buffer& data);
NamedTensors parse_npz(const Buffer& data);

void write_npy(const std::filesystem::path& path, const Tensor& tensor);
void write_npz(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace wick::formats

#pragma GCC visibility pop
