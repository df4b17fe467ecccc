// Whole files, in and out.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "wick/base/error.h"
#include "wick/runtime/buffer.h"

#pragma GCC visibility push(default)

namespace wick::formats {

/// A large file is mapped, and a small one or a pipe is read. Writes never reach the file.
Buffer map_file(const std::filesystem::path& path);

/// Writes the parts one after another. The file appears whole or not at all. One that it replaces
/// hands on its permissions, and a symbolic link is written through.
void write_file(const std::filesystem::path& path, std::span<const std::string_view> parts);

}  // namespace wick::formats

#pragma GCC visibility pop
