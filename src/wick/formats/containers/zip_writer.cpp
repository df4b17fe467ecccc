// Every size and offset is written in 64 bits, so small and large files take the same form.
#include "wick/formats/containers/zip_writer.h"

#include <deque>
#include <set>

#include "wick/formats/containers/crc32.h"
#include "wick/formats/containers/zip_records.h"
#include "wick/formats/file.h"
#include "wick/runtime/bytes.h"

namespace wick::formats {
namespace {

using namespace zip;

constexpr uint16_t zip64_version = 45;

template <class... Numbers>
std::string fields(Numbers... numbers) {
  return (to_bytes(numbers) + ...);
}

template <class... Numbers>
std::string record(std::string_view signature, Numbers... numbers) {
  return std::string(signature) + fields(numbers...);
}

template <class... Numbers>
std::string extension(Numbers... numbers) {
  return fields(zip64_extension, uint16_t{8 * sizeof...(numbers)}, uint64_t{numbers}...);
}

/// What an entry's local header and its record in the directory have in common.
std::string description(const ZipEntry& entry, uint32_t checksum, std::string_view extensions) {
  constexpr uint16_t midnight = 0;
  constexpr uint16_t first_day_of_1980 = 0x21;
  return fields(zip64_version, utf8_flag, stored_method, midnight, first_day_of_1980, checksum,
                widened, widened, static_cast<uint16_t>(entry.name.size()),
                static_cast<uint16_t>(extensions.size()));
}

std::string end_records(uint64_t count, uint64_t directory_size, uint64_t directory_offset) {
  constexpr uint64_t rest_of_record = 44;
  constexpr uint32_t disk = 0;
  constexpr uint32_t disks = 1;
  constexpr uint16_t comment_size = 0;
  return record(end64_signature, rest_of_record, zip64_version, zip64_version, disk, disk, count,
                count, directory_size, directory_offset) +
         record(locator64_signature, disk, directory_offset + directory_size, disks) +
         record(end_signature, disk, widened, widened, widened, comment_size);
}

void check_names(std::span<const ZipEntry> entries) {
  std::set<std::string_view> names;
  for (const ZipEntry& entry : entries) {
    check(entry.name.size() <= UINT16_MAX, "expected a name of at most {} bytes, but got one of {}",
          UINT16_MAX, entry.name.size());
    check(entry.name.find('\0') == std::string::npos, "a name may not hold a null character");
    check(names.insert(entry.name).second, "two entries are named '{}'", entry.name);
  }
}

}  // namespace

void write_zip(const std::filesystem::path& path, std::span<const ZipEntry> entries) {
  check_names(entries);
  std::deque<std::string> headers;
  std::vector<std::string_view> parts;
  std::string directory;
  uint64_t offset = 0;
  for (const ZipEntry& entry : entries) {
    uint64_t size = 0;
    uint32_t checksum = 0;
    for (const std::string_view part : entry.parts) {
      size += part.size();
      checksum = crc32(part, checksum);
    }
    const std::string local = extension(size, size);
    headers.push_back(fmt::format("{}{}{}{}", local_signature, description(entry, checksum, local),
                                  entry.name, local));
    parts.emplace_back(headers.back());
    parts.insert(parts.end(), entry.parts.begin(), entry.parts.end());

    const std::string central = extension(size, size, offset);
    directory += record(central_signature, zip64_version) + description(entry, checksum, central);
    directory.append(10, '\0');  // No comment, disk number or attributes.
    directory.append(fields(widened)).append(entry.name).append(central);
    offset += headers.back().size() + size;
  }
  directory += end_records(entries.size(), directory.size(), offset);
  parts.emplace_back(directory);
  write_file(path, parts);
}

}  // namespace wick::formats
