#include "wick/ops/pointwise.h"

#include "wick/ops/comparison.h"
#include "wick/ops/maths.h"
#include "wick/ops/support.h"

namespace wick {
namespace {

/// These promote by themselves, since they choose which operands are rounded to a half type.
constexpr Traits arithmetic = Elementwise | InPlace | OpaqueNumbers;

/// Rounded to `dtype`, and then in the dtype that arithmetic is carried out in.
Tensor rounded_to(const Tensor& x, DType dtype) { return widen(cast_to(x, dtype)); }

/// ATen multiplies and divides a half type by a single value as that is in float32, so the value
/// may lie outside the half type's range.
Tensor factor_for(const Tensor& x, DType dtype) {
  return x.numel().is(1) ? cast_to(x, compute_type(dtype)) : rounded_to(x, dtype);
}

/// A number that comes first is a factor too, as it is in PyTorch's `number * x` and `number / x`.
template <ScalarOp Operation>
Tensor product_or_quotient(const Tensor& x, const Tensor& y) {
  DType dtype = result_type(Tensors{x, y});
  if (Operation == ScalarOp::Div && dtype <= DType::Int64) dtype = DType::Float32;
  const Tensor first = x.is_number() ? factor_for(x, dtype) : rounded_to(x, dtype);
  return cast_to(binary<Operation>(first, factor_for(y, dtype)), dtype);
}

template <ScalarOp Operation>
Tensor sum_or_difference(const Tensor& x, const Tensor& y, const Scalar& alpha) {
  const DType dtype = result_type(Tensors{x, y});
  check(Operation == ScalarOp::Add || dtype != DType::Bool,
        "cannot subtract bool tensors; use logical_xor or logical_not");
  check(category(alpha.dtype()) <= std::max(category(dtype), 1),
        "cannot scale {} operands by an alpha of {}", dtype, alpha);
  check(dtype == DType::Bool || alpha.dtype() != DType::Bool,
        "expected a numeric alpha for {} operands", dtype);
  const Tensor first = rounded_to(x, dtype);
  Tensor second = rounded_to(y, dtype);
  if (!alpha.is(1)) second = binary<ScalarOp::Mul>(second, widen(constant(alpha, dtype)));
  return cast_to(binary<Operation>(first, second), dtype);
}

Tensor truncated_quotient(const Tensor& x, const Tensor& y) {
  const DType dtype = result_type(Tensors{x, y});
  if (!is_floating(dtype)) return binary<ScalarOp::Div>(cast_to(x, dtype), cast_to(y, dtype));
  // ATen rounds a quotient of half types before truncating it, unless there is one divisor.
  const Tensor quotient = rounded_to(x, dtype) / factor_for(y, dtype);
  return cast_to(trunc(y.numel().is(1) ? quotient : cast_to(quotient, dtype)), dtype);
}

/// Where the quotient rounded down is one less than the quotient truncated, which left `rest`.
Tensor rounds_further(const Tensor& rest, const Tensor& divisor) {
  return (rest != 0) & ((rest < 0) != (divisor < 0));
}

Tensor floored_quotient(const Tensor& x, const Tensor& y) {
  const Tensor rest = fmod(x, y);
  const Tensor correction = cast_to(rounds_further(rest, y), x.dtype());
  if (!is_floating(x.dtype())) return truncated_quotient(x, y) - correction;
  // x / y may round up to an integer, as 1 / 0.1 does, so the exact remainder is taken off first.
  return where(y == 0, x / y, copysign(round((x - rest) / y) - correction, x / y));
}

/// The maximum or minimum with a number. Where they tie, ATen gives no gradient, rather than half.
template <ScalarOp Which>
Tensor limited(const Tensor& x, const Tensor& limit) {
  return with_gradient(binary<Which>(x, limit), {x, limit},
                       [](const Backward& b) { return where(b.result == b[1], 0, b.gradient); });
}

template <auto Raise, auto Lower>
Tensor clamped(const Tensor& x, const OptionalTensor& low, const OptionalTensor& high) {
  check(low || high, "expected min or max, but got neither");
  const Tensor raised = low ? Raise(x, *low) : x;
  return high ? Lower(raised, *high) : raised;
}

/// Registers `name`, whose overload for a number is `with_number`, and Python's operator `symbol`.
BinaryOp bitwise(std::string_view name, std::string_view with_number, std::string_view symbol,
                 BinaryOp::Definition definition) {
  return {{fmt::format("{}.Tensor(Tensor self, Tensor other) -> Tensor", name),
           fmt::format("{}.{}(Tensor self, Scalar other) -> Tensor", name, with_number),
           fmt::format("{}.Scalar_Tensor(Scalar self, Tensor other) -> Tensor", name),
           fmt::format("{}.Tensor(Tensor self, Tensor other) -> Tensor", symbol),
           fmt::format("{}.Scalar(Tensor self, Scalar other) -> Tensor", symbol)},
          Pointwise,
          definition};
}

const Op rsub{
    {"rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
     "rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor"},
    View | CastOut | PerElement,
    [](const Tensor& x, const Tensor& y, const Scalar& alpha) { return sub(y, x, alpha); }};

const BinaryOp remainder_of_number{
    "remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor", Elementwise,
    [](const Tensor& x, const Tensor& y) { return remainder(x, y); }};

const BinaryOp fmin{
    "fmin(Tensor self, Tensor other) -> Tensor", Elementwise | Promote,
    [](const Tensor& x, const Tensor& y) { return where((y < x) | isnan(x), y, x); }};
const BinaryOp fmax{
    "fmax(Tensor self, Tensor other) -> Tensor", Elementwise | Promote,
    [](const Tensor& x, const Tensor& y) { return where((y > x) | isnan(x), y, x); }};

const Op floor_divide_in_place{
    "floor_divide_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)", Mutates | PerElement,
    [](const Tensor& x, const Tensor& y) { return store_result(x, floor_divide(x, y)); }};

const Op div_mode{{"div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor",
                   "div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor"},
                  Elementwise | InPlace,
                  [](const Tensor& x, const Tensor& y, const std::optional<std::string>& mode) {
                    if (!mode) return x / y;
                    check(mode == "trunc" || mode == "floor",
                          "expected rounding_mode to be None, 'trunc' or 'floor', but got '{}'",
                          *mode);
                    return mode == "trunc" ? truncated_quotient(x, y) : floor_divide(x, y);
                  }};

const BinaryOp clamp_min{"clamp_min.Tensor(Tensor self, Tensor min) -> Tensor", Pointwise,
                         binary<ScalarOp::Max>};
const BinaryOp clamp_max{"clamp_max.Tensor(Tensor self, Tensor max) -> Tensor", Pointwise,
                         binary<ScalarOp::Min>};
const BinaryOp clamp_min_number{"clamp_min(Tensor self, Scalar min) -> Tensor", Pointwise,
                                limited<ScalarOp::Max>};
const BinaryOp clamp_max_number{"clamp_max(Tensor self, Scalar max) -> Tensor", Pointwise,
                                limited<ScalarOp::Min>};
const decltype(clamp) clamp_numbers{
    "clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor", Pointwise,
    clamped<limited<ScalarOp::Max>, limited<ScalarOp::Min>>};

const Op addcmul{
    "addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor", Pointwise,
    [](const Tensor& x, const Tensor& a, const Tensor& b, const Scalar& value) {
      return x + times(a, value) * b;
    }};

const Op addcdiv{
    "addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor", Pointwise,
    [](const Tensor& x, const Tensor& a, const Tensor& b, const Scalar& value) {
      check_inexact(a, "tensor1");
      return x + times(a, value) / b;
    }};

const Op<Tensor(const Tensor&, std::optional<double>, std::optional<double>, std::optional<double>)>
    nan_to_num{
        "nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> "
        "Tensor",
        Elementwise | InPlace | ExactOut,
        [](const Tensor& x, std::optional<double> nan, std::optional<double> posinf,
           std::optional<double> neginf) {
          if (is_complex(x.dtype()))
            return as_complex(formatted(nan_to_num(as_pairs(x), nan, posinf, neginf), false));
          if (!is_floating(x.dtype())) return x;
          const double largest = largest_finite(x.dtype());
          return where(isnan(x), nan.value_or(0),
                       where(isposinf(x), posinf.value_or(largest),
                             where(isneginf(x), neginf.value_or(-largest), x)));
        }};

}  // namespace

const ScaledBinaryOp add{{"add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
                          "add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor"},
                         arithmetic,
                         sum_or_difference<ScalarOp::Add>};

const ScaledBinaryOp sub{{"sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
                          "sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor"},
                         arithmetic,
                         sum_or_difference<ScalarOp::Sub>};

const BinaryOp mul{{"mul.Tensor(Tensor self, Tensor other) -> Tensor",
                    "mul.Scalar(Tensor self, Scalar other) -> Tensor"},
                   arithmetic,
                   product_or_quotient<ScalarOp::Mul>};

const BinaryOp div{{"div.Tensor(Tensor self, Tensor other) -> Tensor",
                    "div.Scalar(Tensor self, Scalar other) -> Tensor"},
                   arithmetic,
                   product_or_quotient<ScalarOp::Div>};

const BinaryOp floor_divide{
    {"floor_divide(Tensor self, Tensor other) -> Tensor",
     "floor_divide.Scalar(Tensor self, Scalar other) -> Tensor"},
    arithmetic,
    [](const Tensor& x, const Tensor& y) {
      const DType dtype = result_type(Tensors{x, y});
      return cast_to(floored_quotient(rounded_to(x, dtype), factor_for(y, dtype)), dtype);
    }};

const BinaryOp remainder{{"remainder.Tensor(Tensor self, Tensor other) -> Tensor",
                          "remainder.Scalar(Tensor self, Scalar other) -> Tensor"},
                         Pointwise | RoundNumbers,
                         [](const Tensor& x, const Tensor& y) {
                           const Tensor rest = fmod(x, y);
                           return where(rounds_further(rest, y), rest + y, rest);
                         }};

const BinaryOp fmod{{"fmod.Tensor(Tensor self, Tensor other) -> Tensor",
                     "fmod.Scalar(Tensor self, Scalar other) -> Tensor"},
                    Pointwise | RoundNumbers,
                    binary<ScalarOp::Rem>};

const BinaryOp minimum{{"minimum(Tensor self, Tensor other) -> Tensor",
                        "min.other(Tensor self, Tensor other) -> Tensor"},
                       Elementwise | Promote,
                       binary<ScalarOp::Min>};

const BinaryOp maximum{{"maximum(Tensor self, Tensor other) -> Tensor",
                        "max.other(Tensor self, Tensor other) -> Tensor"},
                       Elementwise | Promote,
                       binary<ScalarOp::Max>};

const UnaryOp neg{"neg(Tensor self) -> Tensor", Pointwise | ExactOut, [](const Tensor& x) {
                    check(x.dtype() != DType::Bool, "cannot negate a bool tensor; use logical_not");
                    return unary<ScalarOp::Neg>(x);
                  }};

const UnaryOp bitwise_not{"bitwise_not(Tensor self) -> Tensor", Pointwise, unary<ScalarOp::Not>};

const BinaryOp bitwise_and = bitwise("bitwise_and", "Scalar", "__and__", binary<ScalarOp::And>);
const BinaryOp bitwise_or = bitwise("bitwise_or", "Scalar", "__or__", binary<ScalarOp::Or>);
const BinaryOp bitwise_xor = bitwise("bitwise_xor", "Scalar", "__xor__", binary<ScalarOp::Xor>);
const BinaryOp bitwise_left_shift =
    bitwise("bitwise_left_shift", "Tensor_Scalar", "__lshift__", binary<ScalarOp::Shl>);
const BinaryOp bitwise_right_shift =
    bitwise("bitwise_right_shift", "Tensor_Scalar", "__rshift__", binary<ScalarOp::Shr>);

const decltype(where) where{
    {"where.self(Tensor condition, Tensor self, Tensor other) -> Tensor",
     "where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor",
     "where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor",
     "where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor"},
    Elementwise | ExactOut,
    [](const Tensor& condition, const Tensor& x, const Tensor& y) {
      if (condition.dtype() != DType::UInt8) check_dtype(condition, DType::Bool, "condition");
      const DType dtype = result_type(Tensors{x, y});
      return prim::map(ScalarOp::Select,
                       {cast_to(condition, DType::Bool), cast_to(x, dtype), cast_to(y, dtype)});
    }};

const decltype(masked_fill) masked_fill{
    {"masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor",
     "masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor"},
    InPlace | PerElement,
    [](const Tensor& x, const Tensor& mask, const Tensor& value) {
      check_dtype(mask, DType::Bool, "mask");
      return where(mask, single_value(value, x.dtype()), x);
    }};

const decltype(clamp) clamp{
    "clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor", Pointwise,
    clamped<binary<ScalarOp::Max>, binary<ScalarOp::Min>>};

const decltype(lerp) lerp{{"lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor",
                           "lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor"},
                          Pointwise,
                          [](const Tensor& start, const Tensor& end, const Tensor& weight) {
                            check_inexact(start);
                            // Starting from the nearer end makes both ends exact.
                            const Tensor near_start = abs(weight) < 0.5;
                            return where(near_start, start, end) +
                                   where(near_start, weight, weight - 1) * (end - start);
                          }};

}  // namespace wick
