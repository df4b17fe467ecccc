#include "wick/base/settings.h"

#include <charconv>
#include <cstdlib>

#include "wick/base/error.h"

namespace wick {

std::optional<std::string> setting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<int> number_setting(const char* name) {
  const std::optional<std::string> text = setting(name);
  if (!text) return std::nullopt;
  int number = 0;
  const char* const end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, number);
  check(stop == end && error == std::errc(), R"({}: expected a number, but got "{}")", name, *text);
  return number;
}

bool debugging(std::string_view topic) {
  static const std::string topics = "," + setting("WICK_DEBUG").value_or("") + ",";
  return topics.size() > 2 && topics.find("," + std::string(topic) + ",") != std::string::npos;
}

}  // namespace wick
