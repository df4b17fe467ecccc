#include "wick/base/settings.h"

#include <cstdlib>

namespace wick {

std::optional<std::string> setting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool debugging(std::string_view topic) {
  static const std::string topics = "," + setting("WICK_DEBUG").value_or("") + ",";
  return topics.size() > 2 && topics.find("," + std::string(topic) + ",") != std::string::npos;
}

}  // namespace wick
