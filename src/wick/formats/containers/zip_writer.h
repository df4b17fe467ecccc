// Zip archives, written without compression.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wick::formats {

struct ZipEntry {
  std::string name;
  /// Its contents are these, one after another.
  std::vector<std::string_view> parts;
};

/// The file appears whole or not at all.
void write_zip(const std::filesystem::path& path, std::span<const ZipEntry> entries);

}  // namespace wick::formats
