// Named tensors in the .safetensors format.
#pragma once

#include <filesystem>

#include "wick/formats/stored_tensor.h"

#pragma GCC visibility push(default)

namespace wick::formats {

/// Whether the data starts as such a file does.
bool is_safetensors(const Buffer& data);

NamedTensors parse_safetensors(const Buffer& data);

void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace wick::formats

#pragma GCC visibility pop
