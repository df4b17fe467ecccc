// Where a tensor's elements lie.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "wick/base/text.h"

namespace wick {

/// `Meta` tensors have sizes, strides and a dtype, but no elements.
enum class Device : uint8_t { Cpu, Meta };

Device parse_device(std::string_view name);
std::string to_string(Device device);

}  // namespace wick

template <>
struct fmt::formatter<wick::Device> : wick::TextFormatter {};
