#include "wick/platform/glob.h"

#include <fnmatch.h>

namespace wick::platform {

bool matches_glob(const std::string& name, const std::string& pattern) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

std::string glob_for(const std::string& name) {
  std::string pattern;
  for (const char letter : name) {
    const bool is_special = letter == '*' || letter == '?' || letter == '[';
    pattern += is_special ? std::string{'[', letter, ']'} : std::string{letter};
  }
  return pattern;
}

}  // namespace wick::platform
