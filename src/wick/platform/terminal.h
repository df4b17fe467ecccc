#pragma once

#include <cstdio>

namespace wick::platform {

bool is_terminal(std::FILE* stream);

}  // namespace wick::platform
