#include <algorithm>
#include <cmath>
#include <span>

#include "wick/backends/cpu/claims/claims.h"
#include "wick/compiler/backend.h"

namespace wick::cpu {
namespace {

using ir::Value;
using Need = ir::Stage::Need;

/// [batch..., query, key] to [batch..., panel, key, tile], with `tile` queries in each panel.
Value pack_bias(const Claimer& claimer, Value bias, int64_t tile) {
  ir::Graph& graph = claimer.graph;
  return claimer.without_repeats(bias, 2, [&](Value whole) {
    if (!distinct_sizes(graph, whole).end()[-2].is(1)) {
      const int64_t panel_dim = std::ssize(claimer.sizes(whole)) - 2;
      return compiler::in_panels(graph, compiler::as_panel(graph, graph.transpose(whole)),
                                 panel_dim, tile);
    }
    // A mask of keys alone stays that small.
    Shape sizes = claimer.sizes(whole);
    const Sym panels = sym::ceil_div(std::exchange(sizes.end()[-2], 1), tile);
    const sym::Index source = sym::axes_of(sizes);
    const Value keys =
        graph.stage(graph.view(whole, sizes, source), Need::Strided, ir::row_major(sizes.size()));
    sizes.end()[-2] = panels;
    sizes.emplace_back(tile);
    return graph.view(keys, sizes, source);
  });
}

/// Whether it comes from a choice between -inf and something else, as a boolean mask does.
bool hides_keys(const ir::Graph& graph, Value bias) {
  const ir::Node& node = graph[bias];
  if (node.is_view()) return hides_keys(graph, node.inputs[0]);
  const auto is_hidden = [&](Value side) {
    const auto* fill = graph[side].as<ir::Fill>();
    return fill != nullptr && fill->value.to_double() == -INFINITY;
  };
  return node.is<ir::Map>() && node.as<ir::Map>()->op == ir::ScalarOp::Select &&
         std::ranges::any_of(node.inputs, is_hidden);
}

/// How much of a cache is filled, found once for all the layers and heads that share the mask. It
/// is at least 1, so that a row which is all hidden still differs from one with no keys.
Value count_visible_keys(const Claimer& claimer, Value bias) {
  const auto count = [&](Value distinct) {
    const ir::Expr mask = ir::Expr{&claimer.graph, distinct}.to(claimer.node.dtype);
    const Shape& sizes = mask.sizes();
    const int64_t rank = std::ssize(sizes);
    const ir::Iota end{sym::axes_of(sizes).back() + 1};
    const ir::Expr ends{mask.graph, mask.graph->add({end, {}, DType::Int64, sizes})};
    const ir::Expr seen = select(apply(ir::ScalarOp::Eq, mask, -INFINITY), ends.filled(0), ends);
    return max(seen.reduce(ir::ScalarOp::Max, {rank - 2, rank - 1}), 1).stored().value;
  };
  const ir::Expr counts{&claimer.graph, claimer.without_repeats(bias, 2, count)};
  return counts.reshape({counts.sizes().begin(), counts.sizes().end() - 2}).value;
}

}  // namespace

Value claim_attention(const Claimer& claimer, ir::Attention attention) {
  const ir::Node& node = claimer.node;
  const size_t rank = node.sizes.size();
  const auto query_dim = static_cast<int64_t>(rank) - 2;
  const Sym& queries = node.sizes[query_dim];
  std::vector<Value> operands{node.inputs.begin() + 1, node.inputs.end()};
  for (size_t i = 0; i < 3; ++i)
    operands[i] = claimer.graph.stage(operands[i], Need::Strided, ir::row_major(rank));
  const int64_t usual = usual_vectors(claimer.target, node.dtype);
  const int64_t vectors = queries.is_constant() && !claimer.generic
                              ? sym::ceil_div(queries, claimer.target.lanes).value()
                              : usual;
  const int64_t tile = std::clamp<int64_t>(vectors, 1, usual) * claimer.target.lanes;
  if (operands.size() == attention.operand_count(true)) {
    const Value bias = std::exchange(operands[4], pack_bias(claimer, operands[4], tile));
    attention.bounded = !claimer.generic && !attention.ragged && hides_keys(claimer.graph, bias) &&
                        !known(claimer.sizes(bias).back() <= queries);
    if (attention.bounded) operands.push_back(count_visible_keys(claimer, bias));
  }
  if (attention.ragged) {
    for (Value& offsets : std::span(operands).last(2))
      offsets = claimer.graph.stage(offsets, Need::Strided, {0});
  }
  return claimer.add(attention, operands, node.sizes,
                     {compiler::result_order(attention, rank), tile});
}

}  // namespace wick::cpu
