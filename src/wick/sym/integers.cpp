// The operations on integers that no polynomial expresses.
#include <algorithm>

#include "wick/base/error.h"
#include "wick/sym/functions.h"
#include "wick/sym/node.h"

namespace wick::sym {
namespace {

int64_t checked_power(int64_t base, int64_t exponent) {
  check(exponent >= 0, "the power {} ** {} is not an integer", base, exponent);
  if (base == -1) return exponent % 2 == 0 ? 1 : -1;
  if (base == 0 || base == 1) return exponent == 0 ? 1 : base;
  int64_t result = 1;
  for (int64_t i = 0; i < exponent; ++i) {
    check(!__builtin_mul_overflow(result, base, &result),
          "the power {} ** {} does not fit in 64 bits", base, exponent);
  }
  return result;
}

Range range_after(IntegerOp op, Range a, Range b) {
  if (op == IntegerOp::Pow) return a.min >= 0 ? Range{.min = std::min<int64_t>(a.min, 1)} : Range{};
  if (op != IntegerOp::And) return a.min >= 0 && b.min >= 0 ? Range{.min = 0} : Range{};
  Range range;
  for (const Range& operand : {a, b}) {
    if (operand.min >= 0) range = {0, std::min(range.max, operand.max)};
  }
  return range;
}

}  // namespace

int64_t compute(IntegerOp op, int64_t a, int64_t b) {
  switch (op) {
    case IntegerOp::And: return a & b;
    case IntegerOp::Or: return a | b;
    case IntegerOp::Xor: return a ^ b;
    case IntegerOp::Pow: return checked_power(a, b);
  }
  internal_error("unknown integer operation");
}

Sym apply(IntegerOp op, const Sym& a, const Sym& b) {
  if (a.is_constant() && b.is_constant()) return compute(op, a.value(), b.value());
  return make_node({.kind = Kind::Integer,
                    .args = {a, b},
                    .value = static_cast<int64_t>(op),
                    .range = range_after(op, range_of(a), range_of(b))});
}

Sym bit_and(const Sym& a, const Sym& b) { return apply(IntegerOp::And, a, b); }
Sym bit_or(const Sym& a, const Sym& b) { return apply(IntegerOp::Or, a, b); }
Sym bit_xor(const Sym& a, const Sym& b) { return apply(IntegerOp::Xor, a, b); }
Sym power(const Sym& base, const Sym& exponent) { return apply(IntegerOp::Pow, base, exponent); }

}  // namespace wick::sym
