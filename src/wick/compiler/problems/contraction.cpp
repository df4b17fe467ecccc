#include "wick/compiler/problems/contraction.h"

#include <algorithm>

#include "wick/ir/expr.h"

namespace wick::compiler {
namespace {

using sym::Index;

Index joined(Index front, const Index& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

DType accumulator_for(const ir::Contraction& op, DType right) {
  if (op.grouping) return DType::Float32;
  return is_floating(right) ? compute_type(right) : DType::Int32;
}

}  // namespace

Contraction Contraction::of(const ir::Graph& graph, const ir::Node& node) {
  const auto type = [&](size_t i) {
    return ir::Type{graph[node.inputs[i]].dtype, graph[node.inputs[i]].sizes};
  };
  return {std::get<ir::Contraction>(node.as<ir::Composite>()->op), type(1), type(2), node.sizes};
}

Contraction Contraction::of(const Fusion& fusion) {
  const auto type = [&](size_t i) {
    return ir::Type{fusion.terms[fusion.operands[i].term].dtype, fusion.operands[i].sizes()};
  };
  return {std::get<ir::Contraction>(fusion.composite.value().op), type(0), type(1),
          fusion.result.sizes()};
}

Contraction::Contraction(const ir::Contraction& op, const ir::Type& left, const ir::Type& right,
                         const Shape& result)
    : window(op.window),
      grouping(op.grouping),
      step(op.step),
      outside(op.outside),
      types{left.dtype, right.dtype, accumulator_for(op, right.dtype)},
      left_sizes_(left.sizes) {
  if (window) {
    batch_axes = {window->groups};
    row_axes = joined({result[0]}, {result.begin() + 2, result.end()});
    tap_axes = {right.sizes.begin() + 2, right.sizes.end() - 2};
    columns = result[1] / window->groups;
  } else {
    const auto first_row = result.begin() + std::ssize(right.sizes) - 3;
    batch_axes = {result.begin(), first_row};
    row_axes = {first_row, result.end() - 1};
    columns = result.back();
  }
  depth = window || step > 1 ? right.sizes.end()[-2] : left.sizes.back();
  batches = product(batch_axes);
  rows = product(row_axes);
  taps = product(tap_axes);
}

Index Contraction::pixel(const Sym& row, const Sym& channel) const {
  Shape axes = row_axes;
  if (rows_cross_images) std::rotate(axes.begin(), axes.begin() + 1, axes.end());
  Index index = sym::unflatten(row, axes);
  if (rows_cross_images) std::rotate(index.begin(), index.end() - 1, index.end());
  index.insert(index.begin() + 1, channel);
  return index;
}

Index Contraction::result(const Sym& batch, const Sym& row, const Sym& column) const {
  if (window) return pixel(row, batch * columns + column);
  return joined(joined(sym::unflatten(batch, batch_axes), sym::unflatten(row, row_axes)), {column});
}

Index Contraction::left(const Sym& batch, const Sym& row, const Sym& tap, const Sym& k) const {
  if (!window) return result(batch, row, k);
  Index index = pixel(row, batch * depth * step + k);
  const Index offset = sym::unflatten(tap, tap_axes);
  for (size_t d = 0; d < offset.size(); ++d) {
    index[d + 2] = index[d + 2] * window->stride[d] + offset[d] * window->dilation[d];
    if (is_padded()) index[d + 2] -= window->padding[d];
  }
  return index;
}

Index Contraction::right(const Sym& batch, const Sym& panel, const Sym& tap, const Sym& k,
                         const Sym& column) const {
  const Index front = joined(window ? Index{batch} : sym::unflatten(batch, batch_axes), {panel});
  return joined(joined(front, sym::unflatten(tap, tap_axes)), {k, column});
}

SymBool Contraction::is_inside(const Index& left_index) const {
  SymBool inside = true;
  for (size_t d = 2; is_padded() && d < left_index.size(); ++d)
    inside = inside && left_index[d] >= 0 && left_index[d] < left_sizes_[d];
  return inside;
}

bool is_contraction(const ir::Node& node) {
  const auto* composite = node.as<ir::Composite>();
  return composite != nullptr && std::holds_alternative<ir::Contraction>(composite->op);
}

ir::Value plain_product(ir::Graph& graph, ir::Value left, ir::Value right, DType dtype) {
  const Shape domain = joined(graph[left].sizes, {graph[right].sizes.back()});
  const Index at = sym::axes_of(domain);
  const Index batch(at.begin(), at.begin() + std::ssize(graph[right].sizes) - 3);
  const ir::Expr products =
      ir::Expr{&graph, left}.view(domain, {at.begin(), at.end() - 1}).to(dtype) *
      ir::Expr{&graph, right}.view(domain, joined(batch, {0, at.end()[-2], at.back()})).to(dtype);
  Shape sizes = domain;
  sizes.erase(sizes.end() - 2);
  return products.reduce(ir::ScalarOp::Add, {std::ssize(domain) - 2}).reshape(sizes).value;
}

ir::Value as_panel(ir::Graph& graph, ir::Value matrix) {
  Shape sizes = graph[matrix].sizes;
  sizes.insert(sizes.end() - 2, 1);
  Index source = sym::axes_of(sizes);
  source.erase(source.end() - 3);
  return graph.view(matrix, sizes, source);
}

ir::Value weights_of(ir::Graph& graph, const Contraction& problem, ir::Value right) {
  const Shape sizes = joined({problem.batches * problem.columns, problem.depth}, problem.tap_axes);
  const Index at = sym::axes_of(sizes);
  const Index output = sym::unflatten(at[0], {problem.batches, problem.columns});
  return graph.view(right, sizes,
                    joined(joined({output[0], 0}, {at.begin() + 2, at.end()}), {at[1], output[1]}));
}

ir::Value in_panels(ir::Graph& graph, ir::Value right, int64_t panel_dim, int64_t width,
                    int64_t step) {
  Shape sizes = graph[right].sizes;
  const size_t rank = sizes.size();
  const Sym panels = sym::ceil_div(sizes.back(), width);
  const Sym steps = sym::ceil_div(sizes[rank - 2], step);
  const ir::Expr whole = ir::Expr{&graph, right}
                             .with_length(rank - 1, panels * width)
                             .with_length(rank - 2, steps * step);
  sizes[panel_dim] = panels;
  sizes[rank - 2] = steps;
  sizes[rank - 1] = width * step;
  Index source = sym::axes_of(sizes);
  source[rank - 2] = source[rank - 2] * step + source.back() % step;
  source.back() = source.back() / step + std::exchange(source[panel_dim], 0) * width;
  return whole.view(sizes, source).stored().value;
}

}  // namespace wick::compiler
