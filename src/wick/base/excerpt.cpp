#include "wick/base/excerpt.h"

#include <fmt/core.h>

#include <algorithm>

namespace wick {
namespace {

constexpr size_t longest_line = 600;
constexpr size_t longest_message = 20'000;

/// The nearest position, at or before this one, that does not split a character of UTF-8.
size_t character_start(std::string_view text, size_t position) {
  const size_t lowest = position - std::min<size_t>(position, 3);
  while (position > lowest && (text[position] & 0xc0) == 0x80) --position;
  return position;
}

}  // namespace

std::string excerpt(std::string_view text, size_t most) {
  if (text.size() <= most) return std::string(text);
  return fmt::format("{} ... {}", text.substr(0, character_start(text, most * 2 / 3)),
                     text.substr(character_start(text, text.size() - 1 - most / 4)));
}

std::string excerpt_lines(std::string_view message) {
  std::string lines;
  while (!message.empty()) {
    const size_t length = std::min(message.find('\n'), message.size() - 1) + 1;
    lines += excerpt(message.substr(0, length), longest_line);
    message.remove_prefix(length);
  }
  return excerpt(lines, longest_message);
}

}  // namespace wick
