#include "wick/ir/scalar_op.h"

#include <array>
#include <cmath>
#include <numbers>

#include "wick/base/error.h"
#include "wick/ir/philox.h"

namespace wick::ir {
namespace {

using enum ScalarOp;

constexpr std::array names{
    "cast",     "bitcast", "neg",   "abs",   "not",       "sqrt",     "floor", "ceil",
    "trunc",    "round",   "exp",   "exp2",  "expm1",     "log",      "log2",  "log10",
    "log1p",    "sin",     "cos",   "tan",   "asin",      "acos",     "atan",  "sinh",
    "cosh",     "tanh",    "asinh", "acosh", "atanh",     "erf",      "erfc",  "normal_cdf",
    "logistic", "lgamma",  "add",   "sub",   "mul",       "div",      "rem",   "min",
    "max",      "pow",     "atan2", "hypot", "nextafter", "copysign", "and",   "or",
    "xor",      "shl",     "shr",   "eq",    "ne",        "lt",       "le",    "select",
    "fma",      "philox"};
static_assert(names.size() == static_cast<size_t>(Philox) + 1);

template <class T>
bool compare(ScalarOp op, T a, T b) {
  if (op == Eq || op == Ne) return (a == b) == (op == Eq);
  return op == Lt ? a < b : a <= b;
}

template <class T>
T apply_float(ScalarOp op, T a, T b, T c) {
  switch (op) {
    case Neg: return -a;
    case Abs: return std::abs(a);
    case Sqrt: return std::sqrt(a);
    case Floor: return std::floor(a);
    case Ceil: return std::ceil(a);
    case Trunc: return std::trunc(a);
    case Round: return std::rint(a);
    case Exp: return std::exp(a);
    case Exp2: return std::exp2(a);
    case Expm1: return std::expm1(a);
    case Log: return std::log(a);
    case Log2: return std::log2(a);
    case Log10: return std::log10(a);
    case Log1p: return std::log1p(a);
    case Sin: return std::sin(a);
    case Cos: return std::cos(a);
    case Tan: return std::tan(a);
    case Asin: return std::asin(a);
    case Acos: return std::acos(a);
    case Atan: return std::atan(a);
    case Sinh: return std::sinh(a);
    case Cosh: return std::cosh(a);
    case Tanh: return std::tanh(a);
    case Asinh: return std::asinh(a);
    case Acosh: return std::acosh(a);
    case Atanh: return std::atanh(a);
    case Erf: return std::erf(a);
    case Erfc: return std::erfc(a);
    case NormalCdf: return std::erfc(-a / std::numbers::sqrt2_v<decltype(+a)>) / 2;
    case Logistic: return 1 / (1 + std::exp(-a));
    case Lgamma: return std::lgamma(a);
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Div: return a / b;
    case Rem: return std::fmod(a, b);
    case Min: return a < b || std::isnan(a) ? a : b;
    case Max: return a > b || std::isnan(a) ? a : b;
    case Pow: return std::pow(a, b);
    case Atan2: return std::atan2(a, b);
    case Hypot: return std::hypot(a, b);
    case NextAfter: return std::nextafter(a, b);
    case CopySign: return std::copysign(a, b);
    case Fma: return std::fma(a, b, c);
    default: internal_error("not an operation on floats");
  }
}

/// `T` is int64_t or uint64_t. The caller wraps the result to the operands' width.
template <class T>
uint64_t apply_integer(ScalarOp op, T a, T b, uint64_t width) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const bool negative = std::is_signed_v<T> && static_cast<int64_t>(a) < 0;
  const bool by_minus_one = std::is_signed_v<T> && static_cast<int64_t>(b) == -1;
  check((op != Div && op != Rem) || b != 0, "integer division by zero");
  switch (op) {
    case Neg: return -x;
    case Abs: return negative ? -x : x;
    case Not: return ~x;
    case Add: return x + y;
    case Sub: return x - y;
    case Mul: return x * y;
    case Div: return by_minus_one ? -x : a / b;
    case Rem: return by_minus_one ? 0 : a % b;
    case Min: return std::min(a, b);
    case Max: return std::max(a, b);
    case And: return x & y;
    case Or: return x | y;
    case Xor: return x ^ y;
    case Shl: return y < width ? x << y : 0;
    case Shr: return y < width ? a >> y : -static_cast<T>(negative);
    default: internal_error("not an operation on integers");
  }
}

uint64_t random_bits(uint64_t seed, uint64_t offset, uint64_t index) {
  return philox::generate(seed, offset, index, [](uint64_t constant) { return constant; });
}

}  // namespace

int arity(ScalarOp op) {
  if (op < Add) return 1;
  return op < Select ? 2 : 3;
}

bool accepts(ScalarOp op, DType dtype) {
  if (is_complex(dtype)) return false;
  if (op == Cast || op == Bitcast || op == Select) return true;
  if (is_half(dtype)) return false;
  if (op == Philox) return dtype == DType::Int64;
  if (op == Shl || op == Shr) return is_integer(dtype);
  if (op == Not || op == And || op == Or || op == Xor) return !is_floating(dtype);
  if (op == Add || op == Mul || op == Min || op == Max || is_comparison(op)) return true;
  if (op == Neg || op == Abs || op == Sub || op == Div || op == Rem) return dtype != DType::Bool;
  return is_floating(dtype);
}

int cost(ScalarOp op) {
  if (op == Bitcast) return 0;
  if (op == Philox) return 100;
  if (op == Sqrt || op == Div || op == Rem) return 8;
  return (op >= Exp && op <= Lgamma) || (op >= Pow && op <= NextAfter) ? 20 : 1;
}

std::string to_string(ScalarOp op) { return names.at(static_cast<size_t>(op)); }

Element identity(ScalarOp op, DType dtype) {
  if (op == Min || op == Max) return op == Min ? Element::highest(dtype) : Element::lowest(dtype);
  invariant(op == Add || op == Mul, "not a combiner");
  return Element::from_int(op == Mul ? 1 : 0, dtype);
}

Element apply(ScalarOp op, DType result, std::span<const Element> operands) {
  const Element& a = operands.front();
  const Element& b = operands[operands.size() > 1 ? 1 : 0];
  const Element& c = operands.back();
  const DType dtype = a.dtype();
  if (op == Cast) return a.to(result);
  if (op == Bitcast) return Element::from_bits(a.bits(), result);
  if (op == Select) return a.bits() != 0 ? b : c;
  if (op == Philox) return Element::from_bits(random_bits(a.bits(), b.bits(), c.bits()), result);
  if (is_comparison(op)) {
    bool holds = compare(op, a.to_int(), b.to_int());
    if (is_unsigned(dtype)) holds = compare(op, a.bits(), b.bits());
    if (is_floating(dtype)) holds = compare(op, a.to_double(), b.to_double());
    return Element::from_int(holds ? 1 : 0, result);
  }
  if (dtype == DType::Float64) {
    return Element::from_double(apply_float(op, a.to_double(), b.to_double(), c.to_double()),
                                result);
  }
  if (dtype == DType::Float32) {
    const auto narrow = [](const Element& x) { return static_cast<float>(x.to_double()); };
    return Element::from_double(apply_float(op, narrow(a), narrow(b), narrow(c)), result);
  }
  if (dtype == DType::Bool && op == Not) return Element::from_bits(a.bits() ^ 1, result);
  const uint64_t width = 8 * size_of(dtype);
  const uint64_t bits = is_unsigned(dtype) ? apply_integer(op, a.bits(), b.bits(), width)
                                           : apply_integer(op, a.to_int(), b.to_int(), width);
  return Element::from_int(static_cast<int64_t>(bits), result);
}

}  // namespace wick::ir
