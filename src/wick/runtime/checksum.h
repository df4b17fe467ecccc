// A 64-bit hash of large blocks of memory. Compiled files store it, so it must not change.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "wick/runtime/buffer.h"

namespace wick::runtime {

/// The threads share the reading.
uint64_t checksum(const Buffer& bytes);

/// The same as that of all the parts joined.
uint64_t checksum(std::span<const std::string_view> parts);

}  // namespace wick::runtime
