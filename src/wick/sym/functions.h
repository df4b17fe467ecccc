// The rest of what Python does with numbers. The host evaluates these, and nothing simplifies them.
#pragma once

#include <string_view>

#include "wick/sym/sym.h"

namespace wick::sym {

/// On two's complement.
Sym bit_and(const Sym& a, const Sym& b);
Sym bit_or(const Sym& a, const Sym& b);
Sym bit_xor(const Sym& a, const Sym& b);

/// Exact. Its evaluation throws if the exponent is negative or the result overflows.
Sym power(const Sym& base, const Sym& exponent);

/// The remainder, with the divisor's sign.
SymFloat mod(const SymFloat& a, const SymFloat& b);
/// To this many decimal places, which may be negative; ties go to even.
SymFloat round(const SymFloat& x, const Sym& places);

/// Whether `math` knows this function of one float, by its name in Python: "cos", "log2".
bool is_math(std::string_view function);
SymFloat math(std::string_view function, const SymFloat& x);

}  // namespace wick::sym
