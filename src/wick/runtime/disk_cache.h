// Compiled kernels kept between processes, in `WICK_CACHE_DIR` or else the user's cache folder.
// The cache is disposable: if it is damaged, full or read-only, that costs only time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace wick::runtime {

/// 128 bits, in hexadecimal.
std::string digest(std::string_view bytes, uint64_t seed = 0);

/// A hash of the content and of this build of wick, as hexadecimal digits.
std::string cache_key(std::string_view content);

/// Any number of threads and processes may share a folder.
class DiskCache {
 public:
  /// Holds nothing if the folder cannot be made, or if another user could put code into it. It
  /// says on the standard error when it passes over one that may hold kernels.
  DiskCache(const std::filesystem::path& folder, int64_t most_bytes);

  /// As `WICK_CACHE_DIR` and `WICK_CACHE_MB` say.
  static const DiskCache& of_user();

  std::optional<std::string> read(const std::string& name) const;
  /// Now and then, this also drops what has gone unused the longest.
  void write(const std::string& name, std::string_view bytes) const;

 private:
  void trim() const;

  /// Empty if there is none.
  std::filesystem::path folder_;
  int64_t most_bytes_;
};

}  // namespace wick::runtime
