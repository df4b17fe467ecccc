// The checksum of zip files, for which the threads share the reading.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick::formats {

/// It goes on from that of any bytes that come before these.
uint32_t crc32(std::string_view bytes, uint32_t before = 0);

}  // namespace wick::formats
