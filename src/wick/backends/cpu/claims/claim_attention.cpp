#include <algorithm>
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

}  // namespace

Value claim_attention(const Claimer& claimer, const ir::Attention& attention) {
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
  if (operands.size() == attention.operand_count(true))
    operands[4] = pack_bias(claimer, operands[4], tile);
  if (attention.ragged) {
    for (Value& offsets : std::span(operands).last(2))
      offsets = claimer.graph.stage(offsets, Need::Strided, {0});
  }
  return claimer.add(attention, operands, node.sizes,
                     {compiler::result_order(attention, rank), tile});
}

}  // namespace wick::cpu
