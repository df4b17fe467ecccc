// Comparisons, the connectives, and the extremes that rest on comparing.
#include <numeric>

#include "wick/sym/node.h"
#include "wick/sym/polynomial.h"
#include "wick/sym/prover.h"

namespace wick {
namespace {

using sym::Kind;

Sym symmetric(Kind kind, const Sym& a, const Sym& b) {
  const bool ordered = sym::precedes(a, b);
  return sym::make_node({.kind = kind, .args = {ordered ? a : b, ordered ? b : a}});
}

SymBool test(Kind kind, const Sym& a) {
  return SymBool(sym::make_node({.kind = kind, .args = {a}}));
}

/// The greatest common divisor of the coefficients, the constant aside.
int64_t content(const Sym& a) {
  if (!sym::is(a, Kind::Sum)) return 1;
  const std::vector<int64_t>& coefficients = a.node()->coefficients;
  return std::accumulate(coefficients.begin(), coefficients.end(), int64_t{0},
                         std::gcd<int64_t, int64_t>);
}

SymBool connect(Kind kind, const SymBool& a, const SymBool& b) {
  const int64_t neutral = kind == Kind::And ? 1 : 0;
  if (a.as_int().is_constant()) return a.as_int().is(neutral) ? b : a;
  if (b.as_int().is_constant()) return b.as_int().is(neutral) ? a : b;
  if (same(a.as_int(), b.as_int())) return a;
  return SymBool(symmetric(kind, a.as_int(), b.as_int()));
}

}  // namespace

SymBool operator<=(const Sym& a, const Sym& b) {
  if (a.is_constant() && b.is_constant()) return a.value() <= b.value();
  if (a.is(sym::Range{}.min) || b.is(sym::Range{}.max)) return true;
  const Sym gap = b - a;
  if (sym::proves_non_negative(gap)) return true;
  if (sym::proves_non_negative(-1 - gap)) return false;
  const Sym reduced = gap / content(gap);
  return reduced.is_constant() ? SymBool(reduced.value() >= 0) : test(Kind::NonNegative, reduced);
}

SymBool operator<(const Sym& a, const Sym& b) { return !(b <= a); }
SymBool operator>(const Sym& a, const Sym& b) { return b < a; }
SymBool operator>=(const Sym& a, const Sym& b) { return b <= a; }

SymBool operator==(const Sym& a, const Sym& b) {
  if (a.is_constant() && b.is_constant()) return a.value() == b.value();
  if (same(a, b)) return true;
  const Sym gap = b - a;
  const bool at_least = sym::proves_non_negative(gap);
  const bool at_most = sym::proves_non_negative(-gap);
  if (at_least && at_most) return true;
  if ((at_least && sym::proves_non_negative(gap - 1)) ||
      (at_most && sym::proves_non_negative(-1 - gap))) {
    return false;
  }
  const int64_t sign = sym::terms_of(gap)[0].coefficient < 0 ? -1 : 1;
  const std::optional<Sym> reduced = sym::divide_exactly(gap, content(gap) * sign);
  return reduced ? test(Kind::Zero, *reduced) : SymBool(false);
}

SymBool operator!=(const Sym& a, const Sym& b) { return !(a == b); }

SymBool SymBool::operator!() const {
  if (flag_.is_constant()) return flag_.is(0);
  const std::vector<Sym>& args = flag_.node()->args;
  switch (flag_.node()->kind) {
    case Kind::NonNegative: return test(Kind::NonNegative, -1 - args[0]);
    case Kind::Zero: return test(Kind::NonZero, args[0]);
    case Kind::NonZero: return test(Kind::Zero, args[0]);
    case Kind::And: return !SymBool(args[0]) || !SymBool(args[1]);
    case Kind::Or: return !SymBool(args[0]) && !SymBool(args[1]);
    default: return test(Kind::Zero, flag_);
  }
}

SymBool operator&&(const SymBool& a, const SymBool& b) { return connect(Kind::And, a, b); }
SymBool operator||(const SymBool& a, const SymBool& b) { return connect(Kind::Or, a, b); }

Sym sym::min(const Sym& a, const Sym& b) {
  if ((a <= b).as_int().is(1)) return a;
  return (b <= a).as_int().is(1) ? b : symmetric(Kind::Min, a, b);
}

Sym sym::max(const Sym& a, const Sym& b) {
  if ((a <= b).as_int().is(1)) return b;
  return (b <= a).as_int().is(1) ? a : symmetric(Kind::Max, a, b);
}

Sym sym::select(const SymBool& condition, const Sym& a, const Sym& b) {
  return condition.as_int() * a + (!condition).as_int() * b;
}

}  // namespace wick
