#include "wick/compiler/fuse/partition.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "wick/compiler/problems/encodings.h"

namespace wick::compiler {
namespace {

using ir::Node;
using ir::Value;

bool has_own_kernel(const Node& node, const Tuning::Fusing& tuning) {
  if (node.is<ir::Concat>()) return node.inputs.size() > tuning.most_inlined_parts;
  return node.is<ir::Input>() || node.is<ir::Stage>() || node.is<ir::Scatter>() ||
         node.is<ir::Scan>() || node.is<ir::Host>() || node.is<ir::Result>();
}

bool is_cast(const Node& node) {
  return node.is<ir::Map>() && node.as<ir::Map>()->op == ir::ScalarOp::Cast;
}

class Partitioner {
 public:
  Partitioner(const ir::Graph& graph, const std::vector<bool>& live, std::vector<bool> forced)
      : graph_(graph),
        users_(graph.size()),
        free_(graph.size()),
        in_epilogue_(graph.size()),
        result_{std::move(forced), std::vector<Value>(graph.size(), -1)} {
    for (Value value = 0; value < graph.size(); ++value) {
      if (!live[value]) continue;
      order_.push_back(value);
      for (const Value input : graph[value].inputs) users_[input].push_back(value);
    }
  }

  Partition run(bool fold_constants, const Tuning& tuning) {
    store_by_kind(tuning.fusing);
    if (fold_constants) store_constants(tuning.precision);
    for (const Value value : order_) {
      if (graph_[value].is<ir::Composite>()) store_epilogue(value);
    }
    store_shared();
    return std::move(result_);
  }

 private:
  /// Also finds the nodes that cost nothing to repeat: views, and cheap formulas of the index.
  void store_by_kind(const Tuning::Fusing& tuning) {
    const int cheap_formula = tuning.cheap_formula;
    std::vector<int> formula_cost(graph_.size(), cheap_formula + 1);
    std::vector<int> chain(graph_.size());
    for (const Value value : order_) {
      const Node& node = graph_[value];
      if (node.is<ir::Fill>() || node.is<ir::Iota>() || node.is<ir::Map>() || node.is_view()) {
        int total = node.is<ir::Map>() ? ir::cost(node.as<ir::Map>()->op) : 0;
        for (const Value input : node.inputs) total += formula_cost[input];
        formula_cost[value] = std::min(total, cheap_formula + 1);
      }
      free_[value] = node.is_view() || node.is<ir::Pad>() || formula_cost[value] <= cheap_formula;
      for (const Value input : node.inputs) chain[value] = std::max(chain[value], chain[input] + 1);
      if (has_own_kernel(node, tuning) || chain[value] > tuning.longest_chain)
        result_.stored[value] = true;
      if (result_.stored[value] || node.is<ir::Composite>()) chain[value] = 0;
      // Parts that are written straight to their place need no test for each element.
      if (node.is<ir::Stage>() && graph_[node.inputs[0]].is<ir::Concat>())
        result_.stored[node.inputs[0]] = true;
    }
  }

  void store_constants(const Tuning::Precision& tuning) {
    std::vector<bool> used_at_each_call(graph_.size());
    for (const Value value : std::views::reverse(order_)) {
      const Node& node = graph_[value];
      // A weight is widened where it is used, so that it keeps its size in memory.
      if (used_at_each_call[value] && is_encoded(graph_, value, tuning)) free_[value] = true;
      const bool see_through = (free_[value] || is_cast(node)) && !result_.stored[value];
      if (graph_.is_constant(value) && used_at_each_call[value] && !see_through)
        result_.stored[value] = true;
      if (graph_.is_constant(value) && !(see_through && used_at_each_call[value])) continue;
      for (const Value input : node.inputs) used_at_each_call[input] = true;
    }
  }

  /// Follows pointwise users as far as one node that all paths from the composite run through.
  void store_epilogue(Value composite) {
    const ir::DimOrder& order = graph_[composite].as<ir::Composite>()->claim->order;
    const bool may_reshape = std::ranges::is_sorted(order);
    std::vector<Value> members;
    Value end = composite;
    std::set<Value> waiting{composite};
    while (!waiting.empty()) {
      const Value next = waiting.extract(waiting.begin()).value();
      const Node& node = graph_[next];
      const bool is_map = node.is<ir::Map>();
      if (in_epilogue_[next] ||
          !(next == composite || is_map || (may_reshape && is_reshape(graph_, node))))
        break;
      members.push_back(next);
      if (waiting.empty() && is_map) end = next;
      if (result_.stored[next]) break;
      waiting.insert(users_[next].begin(), users_[next].end());
    }
    for (const Value member : members) in_epilogue_[member] = member <= end;
    result_.stored[end] = true;
    result_.composite[end] = composite;
  }

  /// Stores what more than one kernel would otherwise compute.
  void store_shared() {
    constexpr Value nobody = -1;
    constexpr Value several = -2;
    std::vector<Value> kernel(graph_.size(), nobody);
    for (const Value value : std::views::reverse(order_)) {
      if (kernel[value] == several && !free_[value]) result_.stored[value] = true;
      const Value owner = result_.stored[value] ? value : kernel[value];
      for (const Value input : graph_[value].inputs) {
        kernel[input] = kernel[input] == nobody || kernel[input] == owner ? owner : several;
      }
    }
  }

  const ir::Graph& graph_;
  std::vector<Value> order_;
  std::vector<std::vector<Value>> users_;
  std::vector<bool> free_;
  std::vector<bool> in_epilogue_;
  Partition result_;
};

}  // namespace

Partition partition(const ir::Graph& graph, const std::vector<bool>& live, std::vector<bool> forced,
                    bool fold_constants, const Tuning& tuning) {
  return Partitioner(graph, live, std::move(forced)).run(fold_constants, tuning);
}

}  // namespace wick::compiler
