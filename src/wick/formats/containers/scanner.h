// The tokens of Python's expression syntax, which several formats embed.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "wick/base/error.h"

namespace wick::formats {

class SyntaxError : public Error {
 public:
  using Error::Error;
};

/// Each method skips the spaces before its token. One that must find a token throws otherwise.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), rest_(text) {}

  /// The next character, or 0 at the end.
  char peek();
  bool at_name();
  bool at_number();

  /// Takes this token if it is next. A word must match whole.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void expect_end();

  std::string_view name();
  /// What lies between a pair of quotes, with any escapes as written.
  std::string_view string();
  /// Whatever comes before this character, or before the end.
  std::string_view up_to(char stop);
  std::variant<int64_t, double> number();
  int64_t integer();

 private:
  std::string_view take(size_t count);
  [[noreturn]] void refuse(std::string_view expected) const;

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace wick::formats
