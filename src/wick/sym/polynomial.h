// An expression seen as a polynomial in its atoms.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "wick/sym/sym.h"

namespace wick::sym {

/// A coefficient times a product of atoms; the constant term's monomial is 1.
struct Term {
  int64_t coefficient;
  Sym monomial;
};

std::vector<Term> terms_of(const Sym& expression);
Sym sum_of(std::vector<Term> terms);

/// The atoms of a monomial, with repeats. The span may point at `monomial` itself.
std::span<const Sym> factors_of(const Sym& monomial);

/// The distinct atoms of the polynomial, without those nested inside them.
std::vector<Sym> atoms_of(const Sym& expression);

/// dividend = quotient * divisor + remainder
struct Division {
  Sym quotient;
  Sym remainder;
};

/// Polynomial long division: the remainder keeps each term that the divisor does not go into.
Division long_divide(const Sym& dividend, const Sym& divisor);

std::optional<Sym> divide_exactly(const Sym& dividend, const Sym& divisor);

}  // namespace wick::sym
