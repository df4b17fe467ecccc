#include "wick/formats/file.h"

#include "wick/platform/files.h"
#include "wick/runtime/bytes.h"

namespace wick::formats {

Buffer map_file(const std::filesystem::path& path) {
  const std::variant contents = platform::read_or_map(path);
  if (const auto* read = std::get_if<std::string>(&contents)) return copy_bytes(*read);
  const auto& [start, size] = std::get<platform::MappedFile>(contents);
  return {start.get(), size, start, Buffer::Backing::File};
}

void write_file(const std::filesystem::path& path, std::span<const std::string_view> parts) {
  platform::write_file(path, parts);
}

}  // namespace wick::formats
