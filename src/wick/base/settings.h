// The environment variables that wick reads.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wick {

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> setting(const char* name);

/// Likewise, for one that must be a whole number.
std::optional<int> number_setting(const char* name);

/// Whether the comma-separated `WICK_DEBUG` names this topic.
bool debugging(std::string_view topic);

}  // namespace wick
