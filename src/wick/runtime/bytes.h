// Reading binary data from a file without leaving its bounds.
#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "wick/base/error.h"
#include "wick/runtime/buffer.h"

namespace wick {

static_assert(std::endian::native == std::endian::little, "the readers assume little-endian");

inline std::string_view as_text(const Buffer& buffer) {
  return {reinterpret_cast<const char*>(buffer.data()), static_cast<size_t>(buffer.size())};
}

/// An aligned copy.
inline Buffer copy_bytes(std::string_view bytes) {
  Buffer copy = Buffer::allocate(std::ssize(bytes));
  bytes.copy(reinterpret_cast<char*>(copy.data()), bytes.size());
  return copy;
}

template <class Number>
std::string to_bytes(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// Takes little-endian numbers and runs of bytes from the front of some data.
class ByteReader {
 public:
  explicit ByteReader(std::string_view data, uint64_t start = 0) : data_(data) { take(start); }

  std::string_view take(uint64_t count) {
    check(count <= remaining(), "is cut short or damaged: {} bytes are needed at offset {} of {}",
          count, position_, data_.size());
    position_ += count;
    return data_.substr(position_ - count, count);
  }

  template <class Number>
  Number read() {
    Number number;
    const std::string_view bytes = take(sizeof number);
    std::memcpy(&number, bytes.data(), bytes.size());
    return number;
  }

  /// The text up to the next newline, which is skipped.
  std::string_view line() {
    const std::string_view rest = data_.substr(position_);
    const std::string_view text = take(std::min(rest.find('\n'), rest.size()));
    take(1);
    return text;
  }

  int64_t position() const { return static_cast<int64_t>(position_); }
  uint64_t remaining() const { return data_.size() - position_; }

 private:
  std::string_view data_;
  uint64_t position_ = 0;
};

}  // namespace wick
