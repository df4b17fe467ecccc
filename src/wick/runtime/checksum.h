// Tells whether memory that someone else owns has changed.
#pragma once

#include <cstdint>

#include "wick/runtime/buffer.h"

namespace wick::runtime {

/// A 64-bit hash of the bytes, for which the threads share the reading.
uint64_t checksum(const Buffer& bytes);

}  // namespace wick::runtime
