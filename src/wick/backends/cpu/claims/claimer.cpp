#include "wick/backends/cpu/claims/claimer.h"

#include <algorithm>

namespace wick::cpu {

using ir::Value;
using Need = ir::Stage::Need;

ir::DimOrder with_innermost(size_t rank, int64_t dim) {
  ir::DimOrder order = ir::row_major(rank);
  std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end());
  return order;
}

Value Claimer::add(decltype(ir::Composite::op) op, std::vector<Value> operands, Shape result,
                   ir::Composite::Claim claim) const {
  return graph.add({ir::Composite{std::move(op), std::move(claim)}, std::move(operands), node.dtype,
                    std::move(result)});
}

bool Claimer::is_weight(Value value) const {
  // A weight is at most a few operators away from the constants that it is made of.
  constexpr size_t most_nodes = 64;
  std::vector<Value> found{value};
  for (size_t i = 0; i < found.size(); ++i) {
    const ir::Node& each = graph[found[i]];
    const auto* input = each.as<ir::Input>();
    if ((input != nullptr && !input->constant) || each.is<ir::Host>() || i == most_nodes ||
        !std::ranges::all_of(each.sizes, &Sym::is_constant))
      return false;
    found.insert(found.end(), each.inputs.begin(), each.inputs.end());
  }
  return !generic;
}

int64_t Claimer::tile_width(const Sym& columns) const {
  if (generic || !columns.is_constant()) return most_vectors() * target.lanes;
  const auto cost = [&](int64_t vectors) {
    const int64_t panels = sym::ceil_div(columns, vectors * target.lanes).value();
    // The widest has few rows, and so reads more of its panel for each product.
    return static_cast<double>(panels) *
           (static_cast<double>(vectors) + (vectors > most_vectors() ? 0.5 : 0.25));
  };
  int64_t best = most_vectors();
  for (int64_t vectors = best + (node.dtype == DType::Float32 ? 1 : 0); vectors > 0; --vectors)
    best = cost(vectors) < cost(best) ? vectors : best;
  return best * target.lanes;
}

Value Claimer::without_repeats(Value value, size_t kept,
                               const std::function<Value(Value)>& prepare) const {
  const Shape& full = sizes(value);
  Shape distinct = distinct_sizes(graph, value);
  std::copy_backward(full.end() - static_cast<int64_t>(kept), full.end(), distinct.end());
  const Value prepared = prepare(graph.view(value, distinct, sym::axes_of(distinct)));
  Shape repeated = sizes(prepared);
  std::copy(full.begin(), full.end() - static_cast<int64_t>(kept), repeated.begin());
  return graph.view(prepared, repeated, sym::axes_of(sizes(prepared)));
}

Value Claimer::pack(Value matrix, int64_t inner, int64_t tile) const {
  Shape shape = sizes(matrix);
  const Sym panels = sym::ceil_div(shape.back(), tile);
  shape.back() = panels * tile;
  const Value whole =
      graph.pad(matrix, Shape(shape.size()), shape, Element::from_int(0, graph[matrix].dtype));
  const int64_t panel_dim = std::ssize(shape) - 1 - inner;
  shape.back() = tile;
  shape.insert(shape.begin() + panel_dim, panels);
  sym::Index source = sym::axes_of(shape);
  source.back() += source[panel_dim] * tile;
  source.erase(source.begin() + panel_dim);
  return graph.stage(graph.view(whole, shape, source), Need::Dense, ir::row_major(shape.size()));
}

}  // namespace wick::cpu
