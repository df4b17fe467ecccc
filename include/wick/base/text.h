// Formatting for wick's own types: whatever has a `to_string` can go into a message.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace wick {

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    text += fmt::format("{}{}", first ? "" : separator, item);
    first = false;
  }
  return text;
}

/// A list as "[2, 3]".
template <class T>
std::string to_string(const std::vector<T>& items) {
  return "[" + join(items) + "]";
}

/// Base of the `fmt::formatter` of a type that has a `to_string`.
struct TextFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    auto out = context.out();
    for (const char letter : to_string(value)) *out++ = letter;
    return out;
  }
};

}  // namespace wick

#pragma GCC visibility pop
