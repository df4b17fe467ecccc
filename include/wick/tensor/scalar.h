// A Python-style number: bool, integer, float or complex, known now or only at each call.
#pragma once

#include <complex>
#include <variant>

#include "wick/base/dtype.h"
#include "wick/sym/bindings.h"

#pragma GCC visibility push(default)

namespace wick {

class Scalar {
 public:
  Scalar() : value_(Sym(0)) {}
  Scalar(Sym value) : value_(std::move(value)) {}
  Scalar(SymBool value) : value_(std::move(value)) {}
  Scalar(SymFloat value) : value_(std::move(value)) {}
  Scalar(std::complex<double> value) : value_(Complex{value.real(), value.imag()}) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Scalar(T value) : Scalar(lift(value)) {}

  static Scalar complex(SymFloat real, SymFloat imag);

  /// Bool, Int64, Float64 or Complex128.
  DType dtype() const;
  bool is_constant() const;
  /// Whether it is known to equal this number.
  bool is(double number) const;

  /// A number that is not complex is its own real part.
  Scalar real() const;
  Scalar imag() const;

  /// Conversions that stay symbolic. A float truncates to an integer.
  Sym to_sym() const;
  SymBool to_sym_bool() const;
  SymFloat to_sym_float() const;

  /// Conversions to plain numbers, which specialise a symbolic one on its example.
  int64_t to_int() const;
  bool to_bool() const;
  double to_double() const;
  std::complex<double> to_complex() const;

  Scalar evaluate(const sym::Bindings& bindings) const;

 private:
  struct Complex {
    SymFloat real;
    SymFloat imag;
  };
  template <class T>
  static auto lift(T value) {
    if constexpr (std::same_as<T, bool>) {
      return SymBool(value);
    } else if constexpr (std::integral<T>) {
      return Sym(value);
    } else {
      return SymFloat(static_cast<double>(value));
    }
  }

  std::variant<Sym, SymBool, SymFloat, Complex> value_;
};

std::string to_string(const Scalar& scalar);

}  // namespace wick

template <>
struct fmt::formatter<wick::Scalar> : wick::TextFormatter {};

#pragma GCC visibility pop
