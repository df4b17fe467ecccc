// Checksums of large blocks of memory, for which the threads share the reading.
#pragma once

#include <cstdint>
#include <string_view>

#include "wick/runtime/buffer.h"

namespace wick::runtime {

/// A 64-bit hash, which tells whether memory that someone else owns has changed.
uint64_t checksum(const Buffer& bytes);

/// The CRC-32 of zip files. It goes on from that of any bytes that come before these.
uint32_t crc32(std::string_view bytes, uint32_t before = 0);

}  // namespace wick::runtime
