// With few rows, a product is one short read of its weights, and much of its time goes to starting
// and ending it. So queries, keys and values become one product, and so do a gate and its input.
#include <algorithm>
#include <map>

#include "wick/compiler/graph/rewriting.h"
#include "wick/compiler/passes.h"
#include "wick/compiler/problems/contraction.h"
#include "wick/compiler/problems/encodings.h"

namespace wick::compiler {
namespace {

using ir::Expr;
using ir::Node;
using ir::Value;

/// The sets of two or more products that differ only in their weights, each in the graph's order.
std::vector<std::vector<Value>> find_siblings(const ir::Graph& graph, const Tuning& tuning) {
  // A model that keeps state is likely to be called for one step at a time.
  const bool has_state = std::ranges::any_of(
      graph.outputs, [](const ir::Output& output) { return output.slot.has_value(); });
  const std::vector<bool> live = ir::live_nodes(graph);
  sym::IdentityMap<size_t> by_kind;
  std::vector<std::vector<Value>> sets;
  for (Value value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    if (!live[value] || !is_contraction(node) || !is_floating(node.dtype)) continue;
    const Contraction problem = Contraction::of(graph, node);
    const SymBool has_few_rows = problem.rows <= tuning.products.streamed_rows;
    if (problem.window || !problem.batch_axes.empty() || !graph.is_constant(node.inputs[2]) ||
        is_encoded(graph, node.inputs[2], tuning.precision) ||
        !(has_state ? !known(!has_few_rows) : known(has_few_rows)))
      continue;
    sym::Identity kind;
    identify(kind, *node.as<ir::Composite>());
    kind.add(node.inputs[1], problem.types.right);
    const auto [entry, is_new] = by_kind.try_emplace(std::move(kind), sets.size());
    if (is_new) sets.emplace_back();
    sets[entry->second].push_back(value);
  }
  std::erase_if(sets, [](const std::vector<Value>& set) { return set.size() < 2; });
  return sets;
}

class Merger {
 public:
  Merger(const ir::Graph& old, std::vector<std::vector<Value>> sets) : old_(old) {
    for (std::vector<Value>& set : sets) by_first_.emplace(set[0], std::move(set));
  }

  Value add(ir::Graph& graph, Value value, Node node) {
    if (const auto set = by_first_.find(value); set != by_first_.end())
      merge(graph, set->second, node);
    const auto part = parts_.find(value);
    return part != parts_.end() ? part->second : graph.add(std::move(node));
  }

 private:
  /// A constant, ahead of its turn.
  Value early(ir::Graph& graph, Value value) {
    if (const auto known = early_.find(value); known != early_.end()) return known->second;
    Node node = old_[value];
    for (Value& input : node.inputs) input = early(graph, input);
    return early_[value] = graph.add(std::move(node));
  }

  void merge(ir::Graph& graph, const std::vector<Value>& set, Node first) {
    constexpr int64_t column_dim = 2;
    Node joined{
        ir::Concat{column_dim}, {}, graph[first.inputs[2]].dtype, graph[first.inputs[2]].sizes};
    joined.sizes.back() = 0;
    for (const Value sibling : set) {
      joined.inputs.push_back(early(graph, old_[sibling].inputs[2]));
      joined.sizes.back() += old_[sibling].sizes.back();
    }
    first.sizes.back() = joined.sizes.back();
    const Expr right = Expr{&graph, graph.add(std::move(joined))}.stored(ir::Stage::Need::Strided);
    first.inputs[0] = plain_product(graph, first.inputs[1], right.value, first.dtype);
    first.inputs[2] = right.value;
    const Expr whole{&graph, graph.add(std::move(first))};
    Sym start = 0;
    for (const Value sibling : set) {
      const Shape& sizes = old_[sibling].sizes;
      sym::Index source = sym::axes_of(sizes);
      source.back() += std::exchange(start, start + sizes.back());
      parts_[sibling] = whole.view(sizes, source).value;
    }
  }

  const ir::Graph& old_;
  std::map<Value, std::vector<Value>> by_first_;
  /// New values, by the old ones.
  std::map<Value, Value> early_, parts_;
};

}  // namespace

ir::Graph merge_siblings(ir::Graph graph, const Tuning& tuning) {
  std::vector<std::vector<Value>> sets = find_siblings(graph, tuning);
  if (sets.empty()) return graph;
  Merger merger(graph, std::move(sets));
  return rewrite_by_value(graph, std::bind_front(&Merger::add, &merger));
}

}  // namespace wick::compiler
