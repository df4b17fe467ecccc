// The errors that wick throws, and the checks that throw them.
#pragma once

#include <fmt/core.h>

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)

namespace wick {

/// The base of every error: bad input, a bad file, or a fault in wick itself.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

  /// Says where the error arose, outermost place first: "softmax: dimension 3 is out of range".
  void add_context(std::string_view place) { message_ = std::string(place) + ": " + message_; }

 private:
  std::string message_;
};

/// The request is valid in PyTorch, but wick does not implement it.
class UnsupportedError : public Error {
 public:
  using Error::Error;
};

/// The answer depends on values that are not there, as on the meta device or during a trace.
class DataDependentError : public Error {
 public:
  using Error::Error;
};

/// The host or a device has no room for a tensor. Smaller allocations throw `std::bad_alloc`.
class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

template <class E = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw E(fmt::vformat(message, fmt::make_format_args(args...)));
}

/// Refuses a user's input. The message says what was expected and what came.
template <class E = Error, class... Args>
void check(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) [[unlikely]] {
    fail<E>(message, std::forward<Args>(args)...);
  }
}

/// Runs `work`, and puts `place` (such as a file or a function) before any error's message.
template <class Work>
auto within(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error.add_context(place);
    throw;
  }
}

/// Reports a fault in wick itself, which no input should be able to cause.
[[noreturn]] void internal_error(std::string_view what,
                                 std::source_location where = std::source_location::current());

inline void invariant(bool holds, std::string_view what,
                      std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]] {
    internal_error(what, where);
  }
}

}  // namespace wick

#pragma GCC visibility pop
