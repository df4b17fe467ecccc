// Checks that each node's inputs fit it.
#include <algorithm>

#include "wick/ir/graph.h"

namespace wick::ir {
namespace {

/// Says for each primitive whether the node is well formed.
struct Rules {
  const Graph& graph;
  const Node& node;

  const Node& input(size_t i) const { return graph[node.inputs.at(i)]; }
  bool keeps_type() const {
    return input(0).dtype == node.dtype && same(input(0).sizes, node.sizes);
  }
  bool keeps_rank() const {
    return input(0).dtype == node.dtype && input(0).sizes.size() == node.sizes.size();
  }

  /// The inputs from `first` on are the map's positions, over `domain`.
  bool fits(const IndexMap& map, const Shape& domain, size_t first) const {
    if (map.index.size() != input(0).sizes.size() ||
        first + map.bounds.size() != node.inputs.size())
      return false;
    for (size_t i = first; i < node.inputs.size(); ++i) {
      if (input(i).dtype != DType::Int64 || !same(input(i).sizes, domain)) return false;
    }
    return std::ranges::all_of(map.index, [&](const Sym& position) {
      return std::ranges::all_of(sym::variables_of(position), [&](const Sym& variable) {
        return sym::id_of(variable) < std::ssize(domain) + std::ssize(map.bounds);
      });
    });
  }

  bool operator()(const Input&) const { return node.inputs.empty() && node.sizes.size() == 1; }
  bool operator()(const Fill& p) const { return p.value.dtype() == node.dtype; }
  bool operator()(const Iota&) const {
    return node.dtype == DType::Int64 || node.dtype == DType::Bool;
  }
  bool operator()(const Map& p) const {
    if (std::ssize(node.inputs) != arity(p.op)) return false;
    const DType operands = graph[node.inputs.back()].dtype;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const DType expected = p.op == ScalarOp::Select && i == 0 ? DType::Bool : operands;
      if (input(i).dtype != expected || !same(input(i).sizes, node.sizes)) return false;
    }
    return accepts(p.op, operands);
  }
  bool operator()(const Reindex& p) const {
    return input(0).dtype == node.dtype && fits(p.source, node.sizes, 1);
  }
  bool operator()(const Pad& p) const {
    return keeps_rank() && p.before.size() == node.sizes.size() && input(1).sizes.empty() &&
           input(1).dtype == node.dtype;
  }
  bool operator()(const Concat& p) const {
    return p.dim < std::ssize(node.sizes) &&
           std::ranges::all_of(
               node.inputs,
               [&](Value part) {
                 return graph[part].dtype == node.dtype &&
                        graph[part].sizes.size() == node.sizes.size();
               });
  }
  bool operator()(const Scatter& p) const {
    return keeps_type() && input(1).dtype == node.dtype && fits(p.target, input(1).sizes, 2);
  }
  bool operator()(const Reduce& p) const {
    return keeps_rank() && accepts(p.combiner, node.dtype) &&
           std::ranges::all_of(p.dims, [&](int64_t dim) { return node.sizes.at(dim).is(1); });
  }
  bool operator()(const Scan& p) const {
    return keeps_type() && accepts(p.combiner, node.dtype) && p.dim < std::ssize(node.sizes);
  }
  bool operator()(const Stage& p) const {
    return keeps_type() && std::ranges::is_permutation(p.order, row_major(node.sizes.size()));
  }
  bool operator()(const Mark&) const { return keeps_type(); }
  bool operator()(const Composite& p) const { return p.claim || keeps_type(); }
  bool operator()(const Host& p) const {
    return std::ranges::all_of(regions_of(p), [&](const Region* region) {
      return std::ranges::all_of(region->captures,
                                 [&](size_t i) { return i < node.inputs.size(); });
    });
  }
  bool operator()(const Result&) const { return input(0).is<Host>(); }
};

}  // namespace

void verify(const Graph& graph) {
  for (Value value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    const bool ordered =
        std::ranges::all_of(node.inputs, [&](Value input) { return input >= 0 && input < value; });
    if (!ordered || is_complex(node.dtype) || !std::visit(Rules{graph, node}, node.primitive)) {
      internal_error(
          fmt::format("malformed node from {}: %{}: {}", node.origin, value, to_string(node)));
    }
  }
  for (const Output& output : graph.outputs) {
    invariant(output.order.size() == graph[output.value].sizes.size(),
              "an output's order has its rank");
  }
}

}  // namespace wick::ir
