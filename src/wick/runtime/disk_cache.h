// Compiled kernels kept between processes, in `WICK_CACHE_DIR` or else the user's cache folder.
// The cache is disposable: if it is damaged, full or read-only, that costs only time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wick::runtime {

/// 128 bits, in hexadecimal.
std::string digest(std::string_view bytes, uint64_t seed = 0);

/// A hash of the content and of this build of wick, as hexadecimal digits.
std::string cache_key(std::string_view content);

std::optional<std::string> read_cached(const std::string& name);
void write_cached(const std::string& name, std::string_view bytes);

}  // namespace wick::runtime
