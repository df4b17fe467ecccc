// Symbolic integers, booleans and floats: sizes, strides, indices and run-time scalars.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "wick/base/text.h"

namespace wick::sym {
struct Node;
}

#pragma GCC visibility push(default)

namespace wick {
namespace sym {

/// Inclusive bounds. The extremes of int64 stand for "unbounded".
struct Range {
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();
};

}  // namespace sym

class SymBool;

/// An integer, or an immutable expression in canonical form. A plain integer allocates nothing.
/// Division rounds down and the remainder takes the divisor's sign, as in Python.
class Sym {
 public:
  Sym() = default;
  template <std::integral T>
  Sym(T value) : value_(static_cast<int64_t>(value)) {}
  explicit Sym(std::shared_ptr<const sym::Node> node) : node_(std::move(node)) {}

  /// A named unknown. `example` is what `guard` specialises on; a value read from data has none.
  static Sym symbol(std::string name, sym::Range range = {}, std::optional<int64_t> example = {});

  bool is_constant() const { return !node_; }
  bool is(int64_t constant) const { return !node_ && value_ == constant; }
  /// The value of a constant; throws for an expression. `guard_int` takes both.
  int64_t value() const { return node_ ? refuse_value() : value_; }
  const sym::Node* node() const { return node_.get(); }

  friend Sym operator+(const Sym& a, const Sym& b);
  friend Sym operator-(const Sym& a, const Sym& b);
  friend Sym operator*(const Sym& a, const Sym& b);
  friend Sym operator/(const Sym& a, const Sym& b);
  friend Sym operator%(const Sym& a, const Sym& b);
  Sym operator-() const { return *this * -1; }
  Sym& operator+=(const Sym& other) { return *this = *this + other; }
  Sym& operator-=(const Sym& other) { return *this = *this - other; }
  Sym& operator*=(const Sym& other) { return *this = *this * other; }

  friend SymBool operator==(const Sym& a, const Sym& b);
  friend SymBool operator!=(const Sym& a, const Sym& b);
  friend SymBool operator<(const Sym& a, const Sym& b);
  friend SymBool operator<=(const Sym& a, const Sym& b);
  friend SymBool operator>(const Sym& a, const Sym& b);
  friend SymBool operator>=(const Sym& a, const Sym& b);

 private:
  [[noreturn]] int64_t refuse_value() const;

  int64_t value_ = 0;
  std::shared_ptr<const sym::Node> node_;
};

/// A condition. It does not convert to bool: ask with `known`, `guard` or `require`.
class SymBool {
 public:
  template <std::same_as<bool> T>
  SymBool(T value) : flag_(value ? 1 : 0) {}
  /// From an expression whose value is 0 or 1.
  explicit SymBool(Sym flag) : flag_(std::move(flag)) {}

  const Sym& as_int() const { return flag_; }

  SymBool operator!() const;
  friend SymBool operator&&(const SymBool& a, const SymBool& b);
  friend SymBool operator||(const SymBool& a, const SymBool& b);

 private:
  Sym flag_;
};

/// A double that is known now or computed at each call, held as its bit pattern.
class SymFloat {
 public:
  SymFloat(double value);
  static SymFloat from_int(const Sym& value);
  static SymFloat from_bits(Sym bits);

  const Sym& bits() const { return bits_; }
  bool is_constant() const { return bits_.is_constant(); }
  double value() const;

  friend SymFloat operator+(const SymFloat& a, const SymFloat& b);
  friend SymFloat operator-(const SymFloat& a, const SymFloat& b);
  friend SymFloat operator*(const SymFloat& a, const SymFloat& b);
  friend SymFloat operator/(const SymFloat& a, const SymFloat& b);
  friend SymBool operator==(const SymFloat& a, const SymFloat& b);
  friend SymBool operator<(const SymFloat& a, const SymFloat& b);
  friend SymBool operator<=(const SymFloat& a, const SymFloat& b);

 private:
  Sym bits_;
};

using Shape = std::vector<Sym>;

/// Whether two expressions have the same canonical form.
bool same(const Sym& a, const Sym& b);
bool same(const Shape& a, const Shape& b);

Sym product(const Shape& factors);

namespace sym {

Sym min(const Sym& a, const Sym& b);
Sym max(const Sym& a, const Sym& b);
Sym select(const SymBool& condition, const Sym& a, const Sym& b);
inline Sym ceil_div(const Sym& a, const Sym& b) { return (a + b - 1) / b; }

SymFloat pow(const SymFloat& base, const SymFloat& exponent);
SymFloat sqrt(const SymFloat& x);
Sym floor(const SymFloat& x);
Sym ceil(const SymFloat& x);
Sym trunc(const SymFloat& x);
/// To nearest, ties to even.
Sym round(const SymFloat& x);

}  // namespace sym

std::string to_string(const Sym& expression);
std::string to_string(const SymBool& condition);
std::string to_string(const SymFloat& number);

}  // namespace wick

template <>
struct fmt::formatter<wick::Sym> : wick::TextFormatter {};
template <>
struct fmt::formatter<wick::SymBool> : wick::TextFormatter {};
template <>
struct fmt::formatter<wick::SymFloat> : wick::TextFormatter {};
template <>
struct fmt::formatter<wick::Shape> : wick::TextFormatter {};

#pragma GCC visibility pop
