#include "wick/compiler/problems/encodings.h"

#include <algorithm>
#include <set>

namespace wick::compiler {
namespace {

using ir::Expr;
using ir::ScalarOp;

// In vector instructions. Decoding a float8 takes about a dozen.
constexpr int longest_decoding = 20;

/// A view of a pointwise node, as that operation on views. Anything else stays.
Expr with_view_inside(Expr x) {
  const ir::Node& node = x.node();
  if (!node.is_view() || !(*x.graph)[node.inputs[0]].is<ir::Map>()) return x;
  ir::Node map = (*x.graph)[node.inputs[0]];
  for (ir::Value& input : map.inputs)
    input = x.graph->view(input, node.sizes, node.as<ir::Reindex>()->source.index);
  map.sizes = node.sizes;
  return {x.graph, x.graph->add(std::move(map))};
}

/// None unless it is this operation.
std::vector<Expr> operands_of(Expr x, ScalarOp op) {
  const ir::Node& node = x.node().is_view() ? (*x.graph)[x.node().inputs[0]] : x.node();
  std::vector<Expr> operands;
  if (!node.is<ir::Map>() || node.as<ir::Map>()->op != op) return operands;
  for (const ir::Value input : with_view_inside(x).node().inputs)
    operands.push_back({x.graph, input});
  return operands;
}

}  // namespace

bool is_encoded(const ir::Graph& graph, ir::Value value, const Tuning::Precision& tuning) {
  if (!graph.is_constant(value)) return false;
  const int64_t count = sym::estimate(product(distinct_sizes(graph, value)));
  if (count < tuning.least_encoded) return false;
  int cost = 0;
  int64_t held_bytes = 0;
  for (std::set<ir::Value> waiting{value}; !waiting.empty() && cost <= longest_decoding;) {
    const ir::Node& node = graph[waiting.extract(std::prev(waiting.end())).value()];
    if (const auto* map = node.as<ir::Map>()) cost += std::max(ir::cost(map->op), 1);
    if (node.is<ir::Map>() || node.is_view()) {
      waiting.insert(node.inputs.begin(), node.inputs.end());
    } else if (!node.is<ir::Fill>()) {
      held_bytes += std::min(sym::estimate(product(node.sizes)), count) * size_of(node.dtype);
    }
  }
  // An outer product or a mask is smaller still, but is no weight, and is better made once.
  return cost > 0 && cost <= longest_decoding && held_bytes >= count / 2 &&
         3 * held_bytes <= 2 * count * size_of(graph[value].dtype);
}

Expr with_arrays(Expr encoded, const Shape& sizes, const std::function<Expr(Expr)>& place) {
  ir::Graph& graph = *encoded.graph;
  ir::Node node = with_view_inside(encoded).node();
  if (!node.is<ir::Map>() && !node.is<ir::Fill>()) return place(encoded);
  for (ir::Value& input : node.inputs) input = with_arrays({&graph, input}, sizes, place).value;
  node.sizes = sizes;
  return {&graph, graph.add(std::move(node))};
}

std::optional<Affine> as_affine(Expr x) {
  const std::vector<Expr> product = operands_of(x, ScalarOp::Mul);
  if (product.empty() || x.dtype() != DType::Float32) return std::nullopt;
  const std::vector<Expr> difference = operands_of(product[0], ScalarOp::Sub);
  const std::vector<Expr> widened =
      operands_of(difference.empty() ? product[0] : difference[0], ScalarOp::Cast);
  if (widened.empty() || !is_integer(widened[0].dtype()) || size_of(widened[0].dtype()) != 1)
    return std::nullopt;
  return Affine{widened[0], difference.empty() ? x.filled(0) : difference[1], product[1]};
}

Expr distinct(Expr x) {
  if (const std::vector<Expr> source = operands_of(x, ScalarOp::Cast); !source.empty())
    return distinct(source[0]).to(x.dtype());
  const Shape sizes = distinct_sizes(*x.graph, x.value);
  return x.view(sizes, sym::axes_of(sizes));
}

}  // namespace wick::compiler
