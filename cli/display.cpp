#include "cli/display.h"

#include <bit>
#include <cstdio>
#include <initializer_list>
#include <vector>

#include "cli/progress_bar.h"
#include "wick/base/element.h"

namespace wick::cli {
namespace {

/// How many bytes make the first character, or 0 if it is a control character or not UTF-8.
size_t printable_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const size_t length = std::countl_one(static_cast<uint8_t>(text[0]));
  if (length == 0) return byte(0) >= ' ' && byte(0) != 0x7f ? 1 : 0;
  if (length == 1 || length > 4) return 0;
  uint32_t code = byte(0) & (0x7f >> length);
  for (size_t i = 1; i < length; ++i) {
    if (byte(i) >> 6 != 2) return 0;
    code = code << 6 | (byte(i) & 0x3f);
  }
  const bool turns_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < 0xa0 || turns_text ? 0 : length;
}

/// Names come from files, and must not steer the terminal.
void write(std::FILE* stream, std::string_view text, bool has_lines) {
  std::string line;
  while (!text.empty()) {
    const size_t length = has_lines && text[0] == '\n' ? 1 : printable_length(text);
    line += length > 0 ? std::string(text.substr(0, length))
                       : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  if (!line.ends_with('\n')) line += '\n';
  const auto no_bar = ProgressBar::erase();
  std::fputs(line.c_str(), stream);
}

std::string element_text(const Tensor& tensor, int64_t index) {
  int64_t offset = 0;
  for (int64_t dim = tensor.dim() - 1; dim >= 0; --dim) {
    offset += index % tensor.size(dim).value() * tensor.stride(dim).value();
    index /= tensor.size(dim).value();
  }
  const auto load = [&](int64_t at) {
    return Element::load(tensor.data(), at, real_type(tensor.dtype()));
  };
  if (is_complex(tensor.dtype())) {
    return fmt::format("{:.6g}{:+.6g}j", load(2 * offset).to_double(),
                       load(2 * offset + 1).to_double());
  }
  if (is_floating(tensor.dtype())) return fmt::format("{:.6g}", load(offset).to_double());
  return to_string(load(offset));
}

/// `units` go up by factors of 1000.
std::string scaled(double amount, std::initializer_list<std::string_view> units) {
  const std::string_view* unit = units.begin();
  for (; amount >= 999.5 && unit + 1 != units.end(); ++unit) amount /= 1000;
  return fmt::format("{:.3g} {}", amount, *unit);
}

}  // namespace

void print_line(std::string_view text) { write(stdout, text, false); }
void print_text(std::string_view text) { write(stdout, text, true); }
void print_note(std::string_view text) { write(stderr, fmt::format("wick: {}", text), true); }

std::string preview(const Tensor& tensor) {
  constexpr int64_t most_shown_whole = 16;
  constexpr int64_t edge = 4;
  const int64_t count = tensor.numel().value();
  std::vector<std::string> items;
  for (int64_t i = 0; i < count; ++i) {
    if (i == edge && count > most_shown_whole) {
      items.emplace_back("...");
      i = count - edge;
    }
    items.push_back(element_text(tensor, i));
  }
  return tensor.dim() == 0 ? items[0] : to_string(items);
}

std::string duration_text(double seconds) { return scaled(seconds * 1e6, {"us", "ms", "s"}); }

std::string bytes_text(int64_t bytes) {
  return scaled(static_cast<double>(bytes), {"B", "kB", "MB", "GB", "TB"});
}

}  // namespace wick::cli
