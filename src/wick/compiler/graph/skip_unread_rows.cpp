// A language model scores every position of a prompt, though its caller often reads only the last.
#include <algorithm>
#include <map>
#include <span>

#include "wick/compiler/graph/rewriting.h"
#include "wick/compiler/passes.h"
#include "wick/ir/expr.h"
#include "wick/sym/bindings.h"

namespace wick::compiler {
namespace {

using ir::Expr;
using ir::Node;
using ir::Value;

// A bias, a cast and a soft cap.
constexpr int most_steps = 6;

bool multiplies_by_matrix(const ir::Graph& graph, const Node& node) {
  const auto* composite = node.as<ir::Composite>();
  return composite != nullptr && std::holds_alternative<ir::MatMul>(composite->op) &&
         graph[node.inputs[2]].sizes.size() == 2;
}

/// Whether it takes whole rows, and fewer than there are.
bool picks_rows(const ir::Graph& graph, const Node& node) {
  if (!node.is_view() || node.sizes.empty()) return false;
  const Shape& from = graph[node.inputs[0]].sizes;
  const sym::Index& source = node.as<ir::Reindex>()->source.index;
  const Sym column = sym::axes_of(node.sizes).back();
  const auto moves = [&](const Sym& position) { return sym::depends_on(position, column); };
  return !from.empty() && !column.is_constant() && same(from.back(), node.sizes.back()) &&
         same(source.back(), column) && std::ranges::count_if(source, moves) == 1 &&
         sym::estimate(product(node.sizes)) < sym::estimate(product(from));
}

/// Which input leads from each node, by pointwise nodes that nothing else reads, to such a product.
std::optional<std::vector<size_t>> path_to_product(const ir::Graph& graph,
                                                   const std::vector<int>& readers, Value value,
                                                   int steps) {
  const Node& node = graph[value];
  if (readers[value] != 1) return std::nullopt;
  if (multiplies_by_matrix(graph, node)) return std::vector<size_t>();
  for (size_t i = 0; node.is<ir::Map>() && steps > 0 && i < node.inputs.size(); ++i) {
    if (auto path = path_to_product(graph, readers, node.inputs[i], steps - 1)) {
      path->insert(path->begin(), i);
      return path;
    }
  }
  return std::nullopt;
}

/// The rows that `source` picks, computed alone.
Expr picked(Expr all, std::span<const size_t> path, const Shape& sizes, const sym::Index& source) {
  Node node = all.node();
  const auto input = [&](size_t i) { return Expr{all.graph, all.node().inputs[i]}; };
  node.sizes = sizes;
  for (size_t i = 0; i < node.inputs.size() && !path.empty(); ++i) {
    node.inputs[i] = i == path[0] ? picked(input(i), path.subspan(1), sizes, source).value
                                  : input(i).view(sizes, source).value;
  }
  if (path.empty()) {
    Shape left = sizes;
    left.back() = input(1).sizes().back();
    sym::Index in_left = source;
    in_left.back() = sym::axes_of(left).back();
    node.inputs[0] = input(0).view(sizes, source).value;
    node.inputs[1] = input(1).view(left, in_left).value;
  }
  return {all.graph, all.graph->add(std::move(node))};
}

}  // namespace

ir::Graph skip_unread_rows(ir::Graph graph) {
  const std::vector<bool> live = ir::live_nodes(graph);
  std::vector<int> readers(graph.size());
  for (const ir::Output& output : graph.outputs) ++readers[output.value];
  for (Value value = 0; value < graph.size(); ++value) {
    for (const Value input : graph[value].inputs) readers[input] += live[value] ? 1 : 0;
  }
  std::map<Value, std::vector<size_t>> paths;
  for (Value value = 0; value < graph.size(); ++value) {
    if (!live[value] || !picks_rows(graph, graph[value])) continue;
    if (auto path = path_to_product(graph, readers, graph[value].inputs[0], most_steps))
      paths.emplace(value, std::move(*path));
  }
  if (paths.empty()) return graph;
  return rewrite_by_value(graph, [&](ir::Graph& result, Value old, Node node) {
    if (!paths.contains(old)) return result.add(std::move(node));
    // A product has a dimension of rows, even for one.
    Shape sizes = node.sizes;
    sizes.insert(sizes.begin(), 1);
    const sym::Index axes = sym::axes_of(sizes);
    const sym::Index source =
        sym::at(node.as<ir::Reindex>()->source.index, {axes.begin() + 1, axes.end()});
    return picked({&result, node.inputs[0]}, paths.at(old), sizes, source)
        .reshape(node.sizes)
        .value;
  });
}

}  // namespace wick::compiler
