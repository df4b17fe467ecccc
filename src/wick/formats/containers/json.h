// JSON documents, with accessors that say what a file lacks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace wick::formats {

class Json {
 public:
  using Array = std::vector<Json>;
  /// In the document's order.
  using Object = std::vector<std::pair<std::string, Json>>;

  /// Python's bare `NaN` and `Infinity` are accepted, as if they were quoted.
  static Json parse(std::string_view text);

  bool is_null() const { return value_.index() == 0; }
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(value_);
  }

  /// Each throws if the value has another type.
  bool boolean() const;
  int64_t integer() const;
  /// For an integer from 2^63 on that fits in 64 bits. A larger one is held as a float.
  uint64_t unsigned_integer() const;
  /// Also an integer, or one of the strings "NaN", "Infinity" and "-Infinity".
  double real() const;
  const std::string& string() const;
  const Array& array() const;
  const Object& object() const;
  std::vector<int64_t> integers() const;

  /// An object's member, unless it is absent or null.
  const Json* find(std::string_view key) const;
  /// A member that must be there.
  const Json& operator[](std::string_view key) const;
  /// The one member of an object that stands for a tagged union.
  const Object::value_type& tagged() const;

 private:
  class Builder;

  template <class T>
  const T& expect(std::string_view expected) const;

  std::variant<std::monostate, bool, int64_t, double, std::string, Array, Object, uint64_t> value_;
};

/// Text as a JSON string.
std::string json_quoted(std::string_view text);

}  // namespace wick::formats
