// Zip archives, read in place.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wick/runtime/buffer.h"

namespace wick::formats {

/// Whether an entry is held to its checksum, which touches all its bytes.
enum class Checksum : uint8_t { Verify, Skip };

class Zip {
 public:
  /// Whether the data starts as a zip archive does.
  static bool recognises(const Buffer& data);

  explicit Zip(Buffer data);

  /// The entries' paths, sorted.
  std::vector<std::string_view> names() const;
  bool contains(std::string_view name) const { return entries_.contains(name); }

  /// The shortest folder that holds an entry with this name: "a/b/", or "" for the top.
  std::optional<std::string> folder_of(std::string_view file_name) const;

  /// A stored entry is a slice of the archive itself. A compressed one is inflated.
  Buffer read(std::string_view name, Checksum checksum = Checksum::Verify) const;
  /// Likewise, for an entry that is a zip archive too. If its own entries have checksums, reading
  /// those is left to check them: then no byte is read twice, and an error names the damaged part.
  Buffer read_nested(std::string_view name) const;

 private:
  struct Entry {
    uint16_t flags;
    uint16_t method;
    uint32_t checksum;
    uint64_t stored_size;
    uint64_t size;
    uint64_t header_offset;
  };

  const Entry& at(std::string_view name) const;
  bool has_checksums() const;
  Buffer contents(const Entry& entry) const;

  Buffer data_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace wick::formats
