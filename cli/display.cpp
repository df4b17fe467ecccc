#include "cli/display.h"

#include <cstdio>
#include <initializer_list>
#include <vector>

#include "wick/base/element.h"

namespace wick::cli {
namespace {

void write_line(std::FILE* stream, std::string_view text) {
  std::string line;
  for (const unsigned char c : text) {
    if ((c < ' ' && c != '\n') || c == 0x7f) {
      line += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      line += static_cast<char>(c);
    }
  }
  if (!line.ends_with('\n')) line += '\n';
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

void print_line(std::string_view text) { write_line(stdout, text); }
void print_note(std::string_view text) { write_line(stderr, fmt::format("wick: {}", text)); }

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
