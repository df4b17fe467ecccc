// Floor division and remainder. These rules are what turns a chain of views back into plain
// strides.
#include <algorithm>
#include <numeric>

#include "wick/sym/index.h"
#include "wick/sym/node.h"
#include "wick/sym/polynomial.h"
#include "wick/sym/prover.h"

namespace wick {
namespace sym {
namespace {

Sym atom(Kind kind, const Sym& a, const Sym& b) {
  return make_node({.kind = kind, .args = {a, b}});
}

/// Takes out the multiples of the divisor, also from the constant term.
Division take_multiples(const Sym& a, const Sym& divisor) {
  Division parts = long_divide(a, divisor);
  const Sym& rest = parts.remainder;
  if (divisor.is_constant() && (rest.is_constant() || is(rest, Kind::Sum))) {
    const int64_t whole =
        floor_div(rest.is_constant() ? rest.value() : rest.node()->value, divisor.value());
    parts = {parts.quotient + whole, rest - divisor * whole};
  }
  return parts;
}

/// The division itself, if the remainder can be shown to lie within one period.
std::optional<Division> settle(const Division& parts, const Sym& divisor) {
  if (parts.remainder.is(0)) return parts;
  if (parts.remainder.is(-1)) return Division{parts.quotient - 1, divisor - 1};
  for (const int shift : {0, -1, 1}) {
    const Sym rest = parts.remainder - divisor * shift;
    if (proves_non_negative(rest) && proves_non_negative(divisor - 1 - rest)) {
      return Division{parts.quotient + shift, rest};
    }
  }
  return std::nullopt;
}

/// Factors of the divisor that some atom's coefficient shares.
std::vector<Sym> shared_factors(const Sym& a, const Sym& divisor) {
  std::vector<Sym> factors;
  for (const Sym& part : atoms_of(a)) {
    if (has_index(a) && !has_index(part)) continue;
    Sym step = long_divide(a, part).quotient;
    if (step.is_constant() && divisor.is_constant()) step = std::gcd(step.value(), divisor.value());

    if (!step.is(1) && !has_index(step) && divide_exactly(divisor, step) &&
        proves_non_negative(step)) {
      factors.push_back(step);
    }
  }
  return factors;
}

/// For `x % m`, how many times the divisor goes into m, if exactly.
std::optional<Sym> period_over(const Sym& a, const Sym& divisor) {
  if (!is(a, Kind::Mod) || !proves_non_negative(a.node()->args[1])) return std::nullopt;
  return divide_exactly(a.node()->args[1], divisor);
}

Sym open_quotient(const Sym& a, const Sym& divisor) {
  if (const auto periods = period_over(a, divisor)) return a.node()->args[0] / divisor % *periods;
  const std::vector<Sym> atoms = atoms_of(a);
  if (atoms.size() == 1 && is(atoms[0], Kind::FloorDiv) && (a - atoms[0]).is_constant()) {
    const std::vector<Sym>& inner = atoms[0].node()->args;
    if (proves_non_negative(inner[1]))
      return (inner[0] + (a - atoms[0]) * inner[1]) / (inner[1] * divisor);
  }
  return atom(Kind::FloorDiv, a, divisor);
}

Sym open_remainder(const Sym& a, const Sym& divisor) {
  return period_over(a, divisor) ? a.node()->args[0] % divisor : atom(Kind::Mod, a, divisor);
}

/// The quotient or the remainder for a divisor that is taken to be positive.
Sym divide(Kind wanted, const Sym& a, const Sym& divisor) {
  const bool quotient = wanted == Kind::FloorDiv;
  const Division parts = take_multiples(recombine(a), divisor);
  if (const auto settled = settle(parts, divisor))
    return quotient ? settled->quotient : settled->remainder;
  for (const Sym& factor : shared_factors(parts.remainder, divisor)) {
    if (const auto inner = settle(take_multiples(parts.remainder, factor), factor)) {
      const Sym rest = long_divide(divisor, factor).quotient;
      return quotient ? parts.quotient + inner->quotient / rest
                      : inner->quotient % rest * factor + inner->remainder;
    }
  }
  return quotient ? parts.quotient + open_quotient(parts.remainder, divisor)
                  : open_remainder(parts.remainder, divisor);
}

bool is_division(const Sym& a) { return is(a, Kind::FloorDiv) || is(a, Kind::Mod); }

int64_t count_divisions(const Sym& a) {
  return std::ranges::count_if(
      atoms_of(a), [](const Sym& part) { return is_division(part) && has_index(part); });
}

}  // namespace

Sym recombine(const Sym& expression) {
  if (!is(expression, Kind::Sum) || !has_index(expression)) return expression;
  const int64_t divisions = count_divisions(expression);
  if (divisions < 2) return expression;
  for (const Sym& part : atoms_of(expression)) {
    if (!is(part, Kind::Mod) || !has_index(part)) continue;
    const std::vector<Sym>& args = part.node()->args;
    const auto [slope, rest] = long_divide(expression, part);
    const Sym joined = slope * (args[0] - args[0] / args[1] * args[1]) + rest;
    if (count_divisions(joined) < divisions) return recombine(joined);
  }
  return expression;
}

}  // namespace sym

Sym operator/(const Sym& a, const Sym& b) {
  if (a.is_constant() && b.is_constant()) return sym::floor_div(a.value(), b.value());
  if (b.is(0) || b.is(1)) return a * b;
  if (b.is_constant() && b.value() < 0) return -a / -b;
  if (!sym::proves_non_negative(b)) return sym::atom(sym::Kind::FloorDiv, a, b);
  return sym::divide(sym::Kind::FloorDiv, a, b);
}

Sym operator%(const Sym& a, const Sym& b) {
  if (a.is_constant() && b.is_constant()) return sym::floor_mod(a.value(), b.value());
  if (b.is(0) || b.is(1)) return 0;
  if (b.is_constant() && b.value() < 0) return -(-a % -b);
  if (!sym::proves_non_negative(b)) return sym::atom(sym::Kind::Mod, a, b);
  return sym::divide(sym::Kind::Mod, a, b);
}

}  // namespace wick
