// Arithmetic on the values of the graph being traced, which makes derivatives read as formulas.
#pragma once

#include "wick/tensor/recorder.h"

namespace wick::autodiff {

using Op = ir::ScalarOp;

inline ir::Graph& graph() { return Recorder::current().graph; }

struct Expr {
  ir::Value value;

  const ir::Node& node() const { return graph()[value]; }
  const Shape& sizes() const { return node().sizes; }
  DType dtype() const { return node().dtype; }
  Expr input(size_t position) const { return {node().inputs[position]}; }
  /// A number with these sizes and this dtype.
  Expr filled(double number) const {
    return {graph().fill(Element::from_double(number, dtype()), sizes())};
  }
};

Expr apply(Op op, std::same_as<Expr> auto... operands) {
  return {graph().map(op, {operands.value...})};
}

inline Expr operator+(Expr a, Expr b) { return apply(Op::Add, a, b); }
inline Expr operator-(Expr a, Expr b) { return apply(Op::Sub, a, b); }
inline Expr operator*(Expr a, Expr b) { return apply(Op::Mul, a, b); }
inline Expr operator/(Expr a, Expr b) { return apply(Op::Div, a, b); }
inline Expr operator&(Expr a, Expr b) { return apply(Op::And, a, b); }
inline Expr operator|(Expr a, Expr b) { return apply(Op::Or, a, b); }
inline Expr operator<(Expr a, Expr b) { return apply(Op::Lt, a, b); }
inline Expr operator-(Expr a) { return apply(Op::Neg, a); }
inline Expr operator+(Expr a, double b) { return a + a.filled(b); }
inline Expr operator*(Expr a, double b) { return a * a.filled(b); }
inline Expr operator-(double a, Expr b) { return b.filled(a) - b; }

inline Expr equal(Expr a, Expr b) { return apply(Op::Eq, a, b); }
inline Expr equal(Expr a, double b) { return equal(a, a.filled(b)); }
inline Expr is_nan(Expr a) { return apply(Op::Ne, a, a); }
inline Expr select(Expr condition, Expr a, Expr b) { return apply(Op::Select, condition, a, b); }
/// `x` where the condition holds, or where it does not, and zero elsewhere.
inline Expr only(Expr condition, Expr x) { return select(condition, x, x.filled(0)); }
inline Expr unless(Expr condition, Expr x) { return select(condition, x.filled(0), x); }

inline Expr cast(Expr x, DType dtype) { return {graph().map(Op::Cast, {x.value}, dtype)}; }
inline Expr view(Expr x, Shape sizes, sym::Index source) {
  return {graph().view(x.value, std::move(sizes), std::move(source))};
}
inline Expr reshape(Expr x, Shape sizes) { return {graph().reshape(x.value, std::move(sizes))}; }
inline Expr reduce(Op combiner, Expr x, std::vector<int64_t> dims) {
  return {graph().reduce(combiner, x.value, std::move(dims))};
}

/// Gradients of half types are held in float32.
inline Expr zero_gradient(Expr x) {
  return {graph().fill(Element::from_int(0, compute_type(x.dtype())), x.sizes())};
}

}  // namespace wick::autodiff
