// The scalar operations that graphs and kernels are made of.
#pragma once

#include <span>
#include <string>

#include "wick/base/element.h"

namespace wick::ir {

/// Operands share one dtype, except `Select`'s condition. Only `Cast`, `Bitcast` and `Select` take
/// half types. On bool, `Add` and `Max` are "or", and `Mul` and `Min` are "and".
enum class ScalarOp : uint8_t {
  // One operand
  Cast,
  Bitcast,
  Neg,
  Abs,
  Not,  ///< Bitwise; logical on bool.
  Sqrt,
  Floor,
  Ceil,
  Trunc,
  Round,  ///< Ties to even.
  Exp,
  Exp2,
  Expm1,
  Log,
  Log2,
  Log10,
  Log1p,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Erf,
  Erfc,
  NormalCdf,  ///< In float32 its error is small beside 1, though not beside its own tail.
  Logistic,   ///< 1 / (1 + exp(-x))
  Lgamma,
  // Two operands
  Add,
  Sub,
  Mul,
  Div,  ///< Integers truncate, and a zero divisor is an error.
  Rem,  ///< Takes the dividend's sign, as C's `%` and `fmod` do.
  Min,  ///< NaN if either is.
  Max,  ///< NaN if either is.
  Pow,  ///< Floats only.
  Atan2,
  Hypot,
  NextAfter,
  CopySign,
  And,
  Or,
  Xor,
  Shl,  ///< A count outside the type's width shifts every bit out.
  Shr,  ///< Likewise; arithmetic on signed types.
  Eq,
  Ne,
  Lt,
  Le,
  // Three operands
  Select,
  Fma,
  Philox,  ///< 64 bits of Philox4x32-10 from an int64 seed, offset and index.
};

int arity(ScalarOp op);
constexpr bool is_comparison(ScalarOp op) { return op >= ScalarOp::Eq && op <= ScalarOp::Le; }

/// Whether a zero for its second operand is an error.
constexpr bool can_fail(ScalarOp op, DType dtype) {
  return (op == ScalarOp::Div || op == ScalarOp::Rem) && !is_floating(dtype);
}

/// Whether the operation is defined on operands of this dtype.
bool accepts(ScalarOp op, DType dtype);

/// Rough cost in vector instructions, for choosing between recomputing and storing.
int cost(ScalarOp op);

/// The lower-case name, which for a maths function is also the C library's.
std::string to_string(ScalarOp op);

/// The neutral element of `Add`, `Mul`, `Min` or `Max`.
Element identity(ScalarOp op, DType dtype);

/// The meaning of each operation, in plain scalar code.
Element apply(ScalarOp op, DType result, std::span<const Element> operands);

}  // namespace wick::ir

template <>
struct fmt::formatter<wick::ir::ScalarOp> : wick::TextFormatter {};
