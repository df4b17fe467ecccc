// Arithmetic, bitwise operations and selection, with the C++ operators on tensors.
#pragma once

#include "wick/ops/comparison.h"

#pragma GCC visibility push(default)

namespace wick {

/// `self` and `alpha * other`.
using ScaledBinaryOp = Op<Tensor(const Tensor& self, const Tensor& other, const Scalar& alpha)>;

extern const ScaledBinaryOp add, sub;
extern const BinaryOp mul, div, floor_divide, remainder, fmod, minimum, maximum;
extern const UnaryOp neg, bitwise_not;
extern const BinaryOp bitwise_and, bitwise_or, bitwise_xor, bitwise_left_shift, bitwise_right_shift;

extern const Op<Tensor(const Tensor& condition, const Tensor& self, const Tensor& other)> where;
extern const Op<Tensor(const Tensor& self, const Tensor& mask, const Tensor& value)> masked_fill;
extern const Op<Tensor(const Tensor& self, const OptionalTensor& min, const OptionalTensor& max)>
    clamp;
extern const Op<Tensor(const Tensor& self, const Tensor& end, const Tensor& weight)> lerp;

/// A tensor with a tensor or a number. Two numbers, symbolic or not, keep their own operators.
template <class A, class B>
concept TensorOperands =
    (std::same_as<A, Tensor> && (std::same_as<B, Tensor> || std::convertible_to<B, Scalar>)) ||
    (std::same_as<B, Tensor> && std::convertible_to<A, Scalar>);

template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator+(const A& a, const B& b) {
  return add(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator-(const A& a, const B& b) {
  return sub(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator*(const A& a, const B& b) {
  return mul(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator/(const A& a, const B& b) {
  return div(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator&(const A& a, const B& b) {
  return bitwise_and(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator|(const A& a, const B& b) {
  return bitwise_or(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator^(const A& a, const B& b) {
  return bitwise_xor(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator==(const A& a, const B& b) {
  return eq(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator!=(const A& a, const B& b) {
  return ne(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator<(const A& a, const B& b) {
  return lt(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator<=(const A& a, const B& b) {
  return le(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator>(const A& a, const B& b) {
  return gt(Tensor(a), Tensor(b));
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator>=(const A& a, const B& b) {
  return ge(Tensor(a), Tensor(b));
}

Tensor operator-(const std::same_as<Tensor> auto& x) { return neg(x); }
Tensor operator~(const std::same_as<Tensor> auto& x) { return bitwise_not(x); }

}  // namespace wick

#pragma GCC visibility pop
