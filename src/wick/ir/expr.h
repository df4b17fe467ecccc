// Arithmetic on a graph's values, with which a pass reads as formulas.
#pragma once

#include "wick/ir/graph.h"

namespace wick::ir {

struct Expr {
  Graph* graph;
  Value value;

  const Node& node() const { return (*graph)[value]; }
  const Shape& sizes() const { return node().sizes; }
  DType dtype() const { return node().dtype; }

  /// A number with these sizes and this dtype.
  Expr filled(double number) const {
    return {graph, graph->fill(Element::from_double(number, dtype()), sizes())};
  }
  Expr to(DType dtype) const { return {graph, graph->map(ScalarOp::Cast, {value}, dtype)}; }
  Expr view(Shape sizes, sym::Index source) const {
    return {graph, graph->view(value, std::move(sizes), std::move(source))};
  }
  Expr reshape(Shape sizes) const { return {graph, graph->reshape(value, std::move(sizes))}; }
  /// Repeated along its dimensions of size 1.
  Expr expand(Shape larger) const { return view(std::move(larger), sym::axes_of(sizes())); }
  /// With zeros at the end of one dimension, or cut short there.
  Expr with_length(size_t dim, const Sym& length) const {
    Shape longer = sizes();
    longer[dim] = length;
    return {graph, graph->pad(value, Shape(longer.size()), longer, Element::from_int(0, dtype()))};
  }
  Expr reduce(ScalarOp combiner, std::vector<int64_t> dims) const {
    return {graph, graph->reduce(combiner, value, std::move(dims))};
  }
  /// In memory, in row-major order.
  Expr stored(Stage::Need need = Stage::Need::Dense) const {
    return {graph, graph->stage(value, need, row_major(sizes().size()))};
  }
};

Expr apply(ScalarOp op, Expr first, std::same_as<Expr> auto... others) {
  return {first.graph, first.graph->map(op, {first.value, others.value...})};
}
inline Expr apply(ScalarOp op, Expr a, double b) { return apply(op, a, a.filled(b)); }

template <class T>
concept Operand = std::same_as<T, Expr> || std::is_arithmetic_v<T>;

Expr operator+(Expr a, Operand auto b) { return apply(ScalarOp::Add, a, b); }
Expr operator-(Expr a, Operand auto b) { return apply(ScalarOp::Sub, a, b); }
Expr operator*(Expr a, Operand auto b) { return apply(ScalarOp::Mul, a, b); }
Expr operator/(Expr a, Operand auto b) { return apply(ScalarOp::Div, a, b); }
Expr operator<(Expr a, Operand auto b) { return apply(ScalarOp::Lt, a, b); }
Expr max(Expr a, Operand auto b) { return apply(ScalarOp::Max, a, b); }
Expr min(Expr a, Operand auto b) { return apply(ScalarOp::Min, a, b); }
inline Expr abs(Expr a) { return apply(ScalarOp::Abs, a); }
inline Expr select(Expr condition, Expr a, Expr b) {
  return apply(ScalarOp::Select, condition, a, b);
}

}  // namespace wick::ir
