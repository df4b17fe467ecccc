#include "wick/formats/abridge.h"

namespace wick::formats {
namespace {

/// The position, or the start of the UTF-8 character that it lies inside.
size_t character_start(std::string_view text, size_t position) {
  for (int steps = 0; steps < 3 && (text[position] & 0xc0) == 0x80; ++steps) --position;
  return position;
}

}  // namespace

std::string abridged(std::string_view text, size_t most) {
  if (text.size() <= most) return std::string(text);
  return fmt::format("{}...{}", text.substr(0, character_start(text, most / 2)),
                     text.substr(character_start(text, text.size() - most / 2)));
}

}  // namespace wick::formats
