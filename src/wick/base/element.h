// One real element of any dtype, held as its bit pattern.
#pragma once

#include <cstdint>
#include <string>

#include "wick/base/dtype.h"

namespace wick {

class Element {
 public:
  Element() = default;

  /// Converts as a C cast does: integers wrap, floats round to nearest or truncate.
  static Element from_int(int64_t value, DType dtype);
  static Element from_double(double value, DType dtype);
  static Element from_bits(uint64_t bits, DType dtype);
  static Element load(const void* array, int64_t index, DType dtype);

  /// The extremes of a dtype; for floats these are the infinities.
  static Element lowest(DType dtype);
  static Element highest(DType dtype);

  DType dtype() const { return dtype_; }
  uint64_t bits() const { return bits_; }
  int64_t to_int() const;
  double to_double() const;
  Element to(DType dtype) const;
  void store(void* array, int64_t index) const;

  /// Equality of bit patterns: a NaN equals itself, and the two zeros differ.
  friend bool operator==(const Element&, const Element&) = default;

 private:
  uint64_t bits_ = 0;
  DType dtype_ = DType::Bool;
};

/// The shortest text that reads back as the same value.
std::string to_string(const Element& element);

}  // namespace wick

template <>
struct fmt::formatter<wick::Element> : wick::TextFormatter {};
