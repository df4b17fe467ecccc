// Which instructions this processor has, by the names that compiled files use.
#pragma once

#include <string_view>
#include <vector>

namespace wick::platform {

/// The first part of a triple; empty where wick has no code for the processor.
inline constexpr std::string_view architecture =
#if defined(__x86_64__)
    "x86_64";
#elif defined(__aarch64__)
    "aarch64";
#else
    "";
#endif

/// Those that the system supports too: x86's levels, such as "x86-64-v3", and dot products.
std::vector<std::string_view> cpu_features();

}  // namespace wick::platform
