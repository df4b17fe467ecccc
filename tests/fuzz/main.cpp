// libFuzzer's entry points. `WICK_FUZZ` names the target.
#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <vector>

#include "targets.h"
#include "wick/base/error.h"
#include "wick/base/settings.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace {

using namespace wick;

const auto target =
    std::map<std::string, void (*)(std::string_view)>{{"archive", fuzz::archive},
                                                      {"graph", fuzz::graph},
                                                      {"expression", fuzz::expression},
                                                      {"pickle", fuzz::pickle},
                                                      {"npy", fuzz::npy},
                                                      {"safetensors", fuzz::safetensors},
                                                      {"operators", fuzz::operators},
                                                      {"compiled", fuzz::compiled}}
        .at(setting("WICK_FUZZ").value_or("archive"));

constexpr auto odd_numbers = std::to_array<std::string_view>(
    {"0", "1", "2", "3", "5", "7", "12", "64", "-1", "-2", "-9", "2147483648",
     "4611686018427387904", "9223372036854775807", "-9223372036854775808"});

/// Where each number, string, object and array lies.
std::vector<std::string_view> json_values(std::string_view text) {
  std::vector<std::string_view> values;
  std::vector<size_t> open;
  for (size_t i = 0, end = 1; i < text.size(); i = end, end = i + 1) {
    if (text[i] == '{' || text[i] == '[') {
      open.push_back(i);
    } else if ((text[i] == '}' || text[i] == ']') && !open.empty()) {
      values.push_back(text.substr(open.back(), end - open.back()));
      open.pop_back();
    } else if (text[i] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      end += 1;
      if (end < text.size() && text[end] != ':') values.push_back(text.substr(i, end - i));
    } else if (const size_t last = text.find_first_not_of("-0123456789", i); last > i) {
      end = std::min(last, text.size());
      values.push_back(text.substr(i, end - i));
    }
  }
  return values;
}

/// Changes one value for another of its kind, since a changed byte seldom leaves valid JSON.
std::string with_other_value(std::string_view text, std::minstd_rand& random) {
  const std::vector<std::string_view> values = json_values(text);
  if (values.empty()) return {};
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const std::string_view old = pick(values);
  std::string other(pick(odd_numbers));
  for (int tries = 0; tries < 30 && old.find_first_of("\"[{") == 0; ++tries) {
    other = pick(values);
    const size_t alike = old[0] == '"' ? 1 : 6;
    if (other != old && other.starts_with(old.substr(0, alike))) break;
  }
  const size_t start = old.data() - text.data();
  if (old[0] == '[' && random() % 2 == 0) other = "[]";
  if (start > 0 && text[start - 1] != ':' && random() % 4 == 0) other += "," + std::string(old);
  return std::string(text).replace(start, old.size(), other);
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (target != fuzz::graph || random() % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  const std::string text = with_other_value({reinterpret_cast<const char*>(data), size}, random);
  return text.copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
  } catch (const std::bad_alloc&) {
  }
  return 0;
}
