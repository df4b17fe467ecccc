#include "wick/tensor/scalar.h"

#include <array>

#include "wick/base/overloaded.h"
#include "wick/sym/assumptions.h"

namespace wick {
Scalar Scalar::complex(SymFloat real, SymFloat imag) {
  Scalar number;
  number.value_ = Complex{std::move(real), std::move(imag)};
  return number;
}

Scalar Scalar::real() const {
  const auto* parts = std::get_if<Complex>(&value_);
  return parts != nullptr ? parts->real : *this;
}

Scalar Scalar::imag() const {
  const auto* parts = std::get_if<Complex>(&value_);
  return parts != nullptr ? parts->imag : 0.0;
}

DType Scalar::dtype() const {
  constexpr std::array dtypes{DType::Int64, DType::Bool, DType::Float64, DType::Complex128};
  return dtypes.at(value_.index());
}

bool Scalar::is_constant() const {
  return std::visit(Overloaded{[](const SymBool& value) { return value.as_int().is_constant(); },
                               [](const Complex& value) {
                                 return value.real.is_constant() && value.imag.is_constant();
                               },
                               [](const auto& value) { return value.is_constant(); }},
                    value_);
}

bool Scalar::is(double number) const { return is_constant() && to_complex() == number; }

Sym Scalar::to_sym() const {
  if (const auto* integer = std::get_if<Sym>(&value_)) return *integer;
  if (const auto* flag = std::get_if<SymBool>(&value_)) return flag->as_int();
  return sym::trunc(to_sym_float());
}

SymBool Scalar::to_sym_bool() const {
  return std::visit(
      Overloaded{[](const Sym& value) { return value != 0; },
                 [](const SymBool& value) { return value; },
                 [](const SymFloat& value) { return !(value == 0.0); },
                 [](const Complex& value) { return !(value.real == 0.0 && value.imag == 0.0); }},
      value_);
}

SymFloat Scalar::to_sym_float() const {
  if (const auto* real = std::get_if<SymFloat>(&value_)) return *real;
  if (const auto* parts = std::get_if<Complex>(&value_)) {
    require(parts->imag == 0.0, "expected a real number, but got {}", *this);
    return parts->real;
  }
  return SymFloat::from_int(to_sym());
}

int64_t Scalar::to_int() const { return guard_int(to_sym()); }
bool Scalar::to_bool() const { return guard(to_sym_bool()); }
double Scalar::to_double() const {
  return SymFloat::from_bits(guard_int(to_sym_float().bits())).value();
}

std::complex<double> Scalar::to_complex() const { return {real().to_double(), imag().to_double()}; }

Scalar Scalar::evaluate(const sym::Bindings& bindings) const {
  return std::visit(
      Overloaded{[&](const Sym& value) { return Scalar(bindings.evaluate(value)); },
                 [&](const SymBool& value) { return Scalar(bindings.holds(value)); },
                 [&](const SymFloat& value) {
                   return Scalar(SymFloat::from_bits(bindings.evaluate(value.bits())));
                 },
                 [&](const Complex&) {
                   return complex(real().evaluate(bindings).to_sym_float(),
                                  imag().evaluate(bindings).to_sym_float());
                 }},
      value_);
}

std::string to_string(const Scalar& scalar) {
  switch (scalar.dtype()) {
    case DType::Int64: return to_string(scalar.to_sym());
    case DType::Bool: return to_string(scalar.to_sym_bool());
    case DType::Float64: return to_string(scalar.to_sym_float());
    default: return fmt::format("complex({}, {})", scalar.real(), scalar.imag());
  }
}

}  // namespace wick
