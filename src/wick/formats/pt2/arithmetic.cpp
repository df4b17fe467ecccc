#include "wick/formats/pt2/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "wick/base/error.h"
#include "wick/base/limits.h"
#include "wick/sym/assumptions.h"
#include "wick/sym/functions.h"
#include "wick/sym/node.h"

namespace wick::formats {
namespace {

using Operands = const std::vector<Scalar>&;

bool is_float(const Scalar& x) { return is_floating(x.dtype()); }
bool is_bool(const Scalar& x) { return x.dtype() == DType::Bool; }

/// Applies an operation to two integers, or to two floats if either is one.
template <class Operation>
Scalar promoted(const Scalar& a, const Scalar& b, Operation operation) {
  if (is_float(a) || is_float(b)) return operation(a.to_sym_float(), b.to_sym_float());
  return operation(a.to_sym(), b.to_sym());
}

template <class Operation>
Scalar binary(Operands x) {
  return promoted(x[0], x[1], Operation());
}

SymBool less(const Scalar& a, const Scalar& b) { return promoted(a, b, std::less()).to_sym_bool(); }

Scalar choose(const SymBool& condition, const Scalar& a, const Scalar& b) {
  if (is_float(a) || is_float(b)) {
    return SymFloat::from_bits(
        sym::select(condition, a.to_sym_float().bits(), b.to_sym_float().bits()));
  }
  const Sym chosen = sym::select(condition, a.to_sym(), b.to_sym());
  return is_bool(a) && is_bool(b) ? Scalar(SymBool(chosen)) : Scalar(chosen);
}

Scalar negate(const Scalar& x) { return promoted(x, -1, std::multiplies()); }

Scalar minimum(Operands x) {
  if (is_float(x[0]) || is_float(x[1])) return choose(less(x[1], x[0]), x[1], x[0]);
  return sym::min(x[0].to_sym(), x[1].to_sym());
}

Scalar maximum(Operands x) {
  if (is_float(x[0]) || is_float(x[1])) return choose(less(x[0], x[1]), x[1], x[0]);
  return sym::max(x[0].to_sym(), x[1].to_sym());
}

Scalar floor_divide(Operands x) {
  if (!is_float(x[0]) && !is_float(x[1])) return x[0].to_sym() / x[1].to_sym();
  return SymFloat::from_int(sym::floor(x[0].to_sym_float() / x[1].to_sym_float()));
}

Scalar modulo(Operands x) {
  if (!is_float(x[0]) && !is_float(x[1])) return x[0].to_sym() % x[1].to_sym();
  return sym::mod(x[0].to_sym_float(), x[1].to_sym_float());
}

Scalar bounded(Scalar x) {
  const int64_t nodes = sym::node_count(is_float(x) ? x.to_sym_float().bits() : x.to_sym());
  check(nodes <= limits::expression_nodes, "expected an expression of at most {} nodes, but got {}",
        limits::expression_nodes, nodes);
  return x;
}

Scalar power(Operands x) {
  const SymFloat real = sym::pow(x[0].to_sym_float(), x[1].to_sym_float());
  if (is_float(x[0]) || is_float(x[1])) return real;
  // A constant past int64 is a float, as it is where the text spells it out.
  if (real.is_constant() && std::abs(real.value()) > 0x1p63) return real;
  const Sym exponent = x[1].to_sym();
  if (can_guard(exponent < 0) && guard(exponent < 0)) return real;
  if (!exponent.is_constant() || exponent.value() >= 64) return sym::power(x[0].to_sym(), exponent);
  Scalar result = 1;
  for (int64_t i = 0; i < exponent.value(); ++i) result = bounded(result.to_sym() * x[0].to_sym());
  return result;
}

Sym bits_of(const Scalar& x) {
  check<UnsupportedError>(!is_float(x), "expected an integer that fits in int64, but got {}", x);
  return x.to_sym();
}

Scalar shift_left(Operands x) { return bits_of(x[0]) * sym::power(2, bits_of(x[1])); }

Scalar shift_right(Operands x) {
  const Sym value = bits_of(x[0]);
  const Sym count = bits_of(x[1]);
  // 2^63 does not fit, and from there on only the sign remains.
  return sym::select(count > 62, -(value < 0).as_int(), value / sym::power(2, sym::min(count, 62)));
}

template <Sym (*Round)(const SymFloat&)>
Scalar to_integer(Operands x) {
  return is_float(x[0]) ? Round(x[0].to_sym_float()) : x[0].to_sym();
}

Scalar round_to_places(Operands x) {
  if (!is_float(x[0]) && known(x[1].to_sym() >= 0)) return x[0].to_sym();
  const SymFloat rounded = sym::round(x[0].to_sym_float(), x[1].to_sym());
  return is_float(x[0]) ? Scalar(rounded) : sym::trunc(rounded);
}

/// `value & mask`, as a remainder for each run of ones in the mask, which proofs can reason about.
Sym masked(const Sym& value, int64_t mask) {
  if (mask < 0) return value - masked(value, ~mask);
  if (mask == 0) return 0;
  const int64_t lowest = mask & -mask;
  const int64_t run = mask & ~(mask + lowest);
  return value / lowest % (run / lowest + 1) * lowest + masked(value, mask - run);
}

Scalar logical_and(Operands x) { return x[0].to_sym_bool() && x[1].to_sym_bool(); }
Scalar logical_or(Operands x) { return x[0].to_sym_bool() || x[1].to_sym_bool(); }

Scalar bitwise_and(Operands x) {
  if (is_bool(x[0]) && is_bool(x[1])) return logical_and(x);
  const Sym value = bits_of(x[x[0].is_constant() ? 1 : 0]);
  const Sym mask = bits_of(x[x[0].is_constant() ? 0 : 1]);
  const bool is_small = mask.is_constant() && mask.value() == static_cast<int32_t>(mask.value());
  return is_small && !value.is_constant() ? masked(value, mask.value()) : sym::bit_and(value, mask);
}

Scalar bitwise_or(Operands x) {
  if (is_bool(x[0]) && is_bool(x[1])) return logical_or(x);
  return sym::bit_or(bits_of(x[0]), bits_of(x[1]));
}

Scalar bitwise_xor(Operands x) {
  if (is_bool(x[0]) && is_bool(x[1])) return x[0].to_sym() != x[1].to_sym();
  return sym::bit_xor(bits_of(x[0]), bits_of(x[1]));
}

Scalar logical_not(Operands x) { return !x[0].to_sym_bool(); }

struct Function {
  std::string_view name;
  size_t operand_count;
  Scalar (*apply)(Operands);
  /// Whether it takes any number of operands instead, and folds them from the left.
  bool folds = false;

  bool takes(size_t count) const { return count == operand_count || (folds && count > 0); }
};

constexpr auto functions = std::to_array<Function>({
    {"add", 2, binary<std::plus<>>, true},
    {"sum", 2, binary<std::plus<>>, true},
    {"sub", 2, binary<std::minus<>>},
    {"mul", 2, binary<std::multiplies<>>, true},
    {"truediv", 2, [](Operands x) -> Scalar { return x[0].to_sym_float() / x[1].to_sym_float(); }},
    {"floordiv", 2, floor_divide},
    {"mod", 2, modulo},
    {"pow", 2, power},
    {"lshift", 2, shift_left},
    {"rshift", 2, shift_right},
    {"min", 2, minimum, true},
    {"max", 2, maximum, true},
    {"pos", 1, [](Operands x) { return x[0]; }},
    {"neg", 1, [](Operands x) { return negate(x[0]); }},
    {"abs", 1, [](Operands x) { return maximum({x[0], negate(x[0])}); }},
    {"sqrt", 1, [](Operands x) -> Scalar { return sym::sqrt(x[0].to_sym_float()); }},

    {"float", 1, [](Operands x) -> Scalar { return x[0].to_sym_float(); }},
    {"int", 1, to_integer<sym::trunc>},
    {"cast_symbool_to_symint_guardless", 1, to_integer<sym::trunc>},
    {"trunc", 1, to_integer<sym::trunc>},
    {"floor", 1, to_integer<sym::floor>},
    {"ceil", 1, to_integer<sym::ceil>},
    {"round", 1, to_integer<sym::round>},
    {"round", 2, round_to_places},

    {"eq", 2, binary<std::equal_to<>>},
    {"ne", 2, [](Operands x) -> Scalar { return !binary<std::equal_to<>>(x).to_sym_bool(); }},
    {"lt", 2, binary<std::less<>>},
    {"le", 2, binary<std::less_equal<>>},
    {"gt", 2, [](Operands x) { return promoted(x[1], x[0], std::less()); }},
    {"ge", 2, [](Operands x) { return promoted(x[1], x[0], std::less_equal()); }},
    {"and_", 2, bitwise_and, true},
    {"or_", 2, bitwise_or, true},
    {"xor", 2, bitwise_xor, true},
    {"invert", 1, [](Operands x) -> Scalar { return -1 - bits_of(x[0]); }},
    {"and", 2, logical_and, true},
    {"or", 2, logical_or, true},
    {"not", 1, logical_not},
    {"not_", 1, logical_not},
    {"ite", 3, [](Operands x) { return choose(x[0].to_sym_bool(), x[1], x[2]); }},
});

std::string_view without_module(std::string_view name) {
  for (const std::string_view prefix : {"_operator.", "builtins.", "math.", "torch.sym_",
                                        "torch._sym_", "torch.fx.experimental.symbolic_shapes."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

}  // namespace

bool is_arithmetic(std::string_view function) {
  const std::string_view name = without_module(function);
  return sym::is_math(name) || std::ranges::count(functions, name, &Function::name) > 0;
}

Scalar calculate(std::string_view function, const std::vector<Scalar>& operands) {
  const std::string_view name = without_module(function);
  if (sym::is_math(name) && operands.size() == 1)
    return bounded(sym::math(name, operands[0].to_sym_float()));
  const auto* found = std::ranges::find_if(functions, [&](const Function& each) {
    return each.name == name && each.takes(operands.size());
  });
  check<UnsupportedError>(found != functions.end(),
                          "the function {} of {} operands is not supported", function,
                          operands.size());
  if (!found->folds) return bounded(found->apply(operands));
  Scalar result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i)
    result = bounded(found->apply({result, operands[i]}));
  return result;
}

}  // namespace wick::formats
