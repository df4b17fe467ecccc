#include "wick/formats/containers/json.h"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <ranges>

#include "wick/base/error.h"
#include "wick/base/limits.h"

namespace wick::formats {
namespace {

using Word = std::pair<std::string_view, double>;
constexpr std::array non_finite{
    Word{"NaN", std::numeric_limits<double>::quiet_NaN()},
    Word{"Infinity", std::numeric_limits<double>::infinity()},
    Word{"-Infinity", -std::numeric_limits<double>::infinity()},
};

std::string quote_non_finite(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  bool in_string = false;
  while (!text.empty()) {
    const auto* word = std::ranges::find_if(
        non_finite, [&](const Word& each) { return !in_string && text.starts_with(each.first); });
    if (word != non_finite.end()) {
      result += json_quoted(word->first);
      text.remove_prefix(word->first.size());
      continue;
    }
    if (text[0] == '"') in_string = !in_string;
    const std::string_view step = text.substr(0, text[0] == '\\' ? 2 : 1);
    result += step;
    text.remove_prefix(step.size());
  }
  return result;
}

}  // namespace

/// Receives the parser's events. Building this plain tree is much quicker than building nlohmann's
/// own, which keeps each object in a map.
class Json::Builder {
 public:
  bool null() { return add(std::monostate()); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) {
    return std::in_range<int64_t>(value) ? add(static_cast<int64_t>(value)) : add(value);
  }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }

  bool start_object(size_t /*count*/) { return open(); }
  bool start_array(size_t /*count*/) { return open(); }
  bool key(const std::string& name) {
    keys_.push_back(name);
    return true;
  }
  bool end_array() {
    const auto first = close();
    Array items(std::make_move_iterator(first), std::make_move_iterator(values_.end()));
    values_.erase(first, values_.end());
    return add(std::move(items));
  }
  bool end_object() {
    Object members(values_.end() - close());
    for (auto& [key, value] : std::views::reverse(members)) {
      key = std::move(keys_.back());
      value = std::move(values_.back());
      keys_.pop_back();
      values_.pop_back();
    }
    return add(std::move(members));
  }
  bool parse_error(size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    error_position_ = position;
    return false;
  }

  Json finish() {
    check(!error_position_, "is not valid JSON near byte {}", error_position_.value_or(0));
    return std::move(values_.back());
  }

 private:
  template <class T>
  bool add(T&& value) {
    check(++count_ <= limits::json_values, "has more than {} values", limits::json_values);
    values_.emplace_back().value_.emplace<std::decay_t<T>>(std::forward<T>(value));
    return true;
  }
  bool open() {
    check(std::ssize(starts_) < limits::json_depth, "nests more than {} deep", limits::json_depth);
    starts_.push_back(std::ssize(values_));
    return true;
  }
  Array::iterator close() {
    const int64_t start = starts_.back();
    starts_.pop_back();
    return values_.begin() + start;
  }

  /// The finished members of every open container, and where each container's begin.
  Array values_;
  std::vector<std::string> keys_;
  std::vector<int64_t> starts_;
  int64_t count_ = 0;
  std::optional<size_t> error_position_;
};

Json Json::parse(std::string_view text) {
  const auto feed = [](std::string_view source, Builder& builder) {
    return nlohmann::json::sax_parse(source.begin(), source.end(), &builder);
  };
  if (Builder strict; feed(text, strict)) return strict.finish();
  Builder lenient;
  feed(quote_non_finite(text), lenient);
  return lenient.finish();
}

template <class T>
const T& Json::expect(std::string_view expected) const {
  static constexpr std::array kinds{"null",     "a boolean", "an integer", "a float",
                                    "a string", "an array",  "an object",  "an integer past int64"};
  check(is<T>(), "expected {} in the JSON, but got {}", expected, kinds[value_.index()]);
  return std::get<T>(value_);
}

bool Json::boolean() const { return expect<bool>("a boolean"); }
int64_t Json::integer() const { return expect<int64_t>("an integer"); }
uint64_t Json::unsigned_integer() const { return expect<uint64_t>("an integer past int64"); }
const std::string& Json::string() const { return expect<std::string>("a string"); }
const Json::Array& Json::array() const { return expect<Array>("an array"); }
const Json::Object& Json::object() const { return expect<Object>("an object"); }

double Json::real() const {
  if (is<int64_t>()) return static_cast<double>(integer());
  if (is<uint64_t>()) return static_cast<double>(unsigned_integer());
  for (const auto& [word, value] : non_finite) {
    if (is<std::string>() && string() == word) return value;
  }
  return expect<double>("a number");
}

std::vector<int64_t> Json::integers() const {
  std::vector<int64_t> values;
  for (const Json& item : array()) values.push_back(item.integer());
  return values;
}

const Json* Json::find(std::string_view key) const {
  for (const auto& [name, member] : object()) {
    if (name == key) return member.is_null() ? nullptr : &member;
  }
  return nullptr;
}

const Json& Json::operator[](std::string_view key) const {
  const Json* member = find(key);
  if (member == nullptr) fail("the field '{}' is missing from the JSON", key);
  return *member;
}

const Json::Object::value_type& Json::tagged() const {
  check(object().size() == 1, "expected one field in a JSON union, but got {}", object().size());
  return object().front();
}

std::string json_quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    const bool plain = c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ';
    result += plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return result + '"';
}

}  // namespace wick::formats
