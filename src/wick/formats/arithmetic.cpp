#include "wick/formats/arithmetic.h"

#include <algorithm>
#include <array>
#include <functional>

#include "wick/base/error.h"
#include "wick/base/limits.h"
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
  return x[0].to_sym_float() - floor_divide(x).to_sym_float() * x[1].to_sym_float();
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
  if (!x[1].is_constant()) return sym::trunc(real);
  const int64_t exponent = x[1].to_int();
  if (exponent < 0) return real;
  check(exponent < 64, "the integer power {} is too large", exponent);
  Scalar result = 1;
  for (int64_t i = 0; i < exponent; ++i) result = bounded(result.to_sym() * x[0].to_sym());
  return result;
}

Sym power_of_two(const Scalar& exponent) { return power({2, exponent}).to_sym(); }

template <Sym (*Round)(const SymFloat&)>
Scalar to_integer(Operands x) {
  return is_float(x[0]) ? Round(x[0].to_sym_float()) : x[0].to_sym();
}

/// `value & mask`, as a remainder for each run of ones in the mask.
Sym masked(const Sym& value, int64_t mask) {
  if (value.is_constant()) return value.value() & mask;
  if (mask < 0) return value - masked(value, ~mask);
  if (mask == 0) return 0;
  const int64_t lowest = mask & -mask;
  const int64_t run = mask & ~static_cast<int64_t>(static_cast<uint64_t>(mask) + lowest);
  return value / lowest % (Sym(run / lowest) + 1) * lowest + masked(value, mask - run);
}

Scalar bitwise_and(Operands x) {
  if (is_bool(x[0]) && is_bool(x[1])) return x[0].to_sym_bool() && x[1].to_sym_bool();
  return x[0].is_constant() ? masked(x[1].to_sym(), x[0].to_int())
                            : masked(x[0].to_sym(), x[1].to_int());
}

Scalar bitwise_or(Operands x) {
  if (is_bool(x[0]) && is_bool(x[1])) return x[0].to_sym_bool() || x[1].to_sym_bool();
  return x[0].to_sym() - bitwise_and(x).to_sym() + x[1].to_sym();
}

struct Function {
  std::string_view name;
  size_t operand_count;
  Scalar (*apply)(Operands);
  /// Whether further operands are folded in from the left.
  bool folds = false;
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
    {"lshift", 2, [](Operands x) -> Scalar { return x[0].to_sym() * power_of_two(x[1]); }},
    {"rshift", 2, [](Operands x) -> Scalar { return x[0].to_sym() / power_of_two(x[1]); }},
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

    {"eq", 2, binary<std::equal_to<>>},
    {"ne", 2, [](Operands x) -> Scalar { return !binary<std::equal_to<>>(x).to_sym_bool(); }},
    {"lt", 2, binary<std::less<>>},
    {"le", 2, binary<std::less_equal<>>},
    {"gt", 2, [](Operands x) { return promoted(x[1], x[0], std::less()); }},
    {"ge", 2, [](Operands x) { return promoted(x[1], x[0], std::less_equal()); }},
    {"and_", 2, bitwise_and, true},
    {"or_", 2, bitwise_or, true},
    {"not", 1, [](Operands x) -> Scalar { return !x[0].to_sym_bool(); }},
    {"ite", 3, [](Operands x) { return choose(x[0].to_sym_bool(), x[1], x[2]); }},
});

const Function* find_function(std::string_view name) {
  for (const std::string_view prefix : {"_operator.", "math.", "torch.sym_", "torch._sym_",
                                        "torch.fx.experimental.symbolic_shapes."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  const auto* found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : found;
}

}  // namespace

bool is_arithmetic(std::string_view function) { return find_function(function) != nullptr; }

Scalar calculate(std::string_view function, const std::vector<Scalar>& operands) {
  const Function* found = find_function(function);
  if (found == nullptr) fail<UnsupportedError>("the function {} is not supported", function);
  const size_t count = found->operand_count;
  check(operands.size() == count || (found->folds && operands.size() > count),
        "{} takes {} operands, but got {}", function, count, operands.size());
  Scalar result = bounded(found->apply(operands));
  for (size_t i = count; i < operands.size(); ++i)
    result = bounded(found->apply({result, operands[i]}));
  return result;
}

}  // namespace wick::formats
