// Patterns of names, as a shell has them.
#pragma once

#include <string>

namespace wick::platform {

/// Whether the whole name fits. `*`, `?` and `[...]` take dots and slashes too.
bool matches_glob(const std::string& name, const std::string& pattern);

/// The pattern that only this name fits.
std::string glob_for(const std::string& name);

}  // namespace wick::platform
