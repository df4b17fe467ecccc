// The functions of the C library that machine code may call.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick::runtime {

/// By its name in C, such as "tanf".
uintptr_t address_of_import(std::string_view name);

}  // namespace wick::runtime
