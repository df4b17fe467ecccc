#include "wick/backends/cpu/claims/claims.h"

#include <algorithm>
#include <span>

#include "wick/compiler/backend.h"

namespace wick::cpu {
namespace {

using ir::Value;
using Need = ir::Stage::Need;

// With fewer rows or columns than this, a plain reduction beats packing and tiling.
constexpr int64_t few = 4;

/// [batch..., query, key] to [batch..., panel, key, tile], with `tile` queries in each panel.
Value pack_bias(const Claimer& claimer, Value bias, int64_t tile) {
  ir::Graph& graph = claimer.graph;
  return claimer.without_repeats(bias, 2, [&](Value whole) {
    if (!distinct_sizes(graph, whole).end()[-2].is(1))
      return claimer.pack(graph.transpose(whole), 1, tile);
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

std::optional<Value> claim(const Claimer& claimer, const ir::MatMul& matmul) {
  const ir::Node& node = claimer.node;
  const Value a = node.inputs[1];
  const Value b = node.inputs[2];
  const Shape& right = claimer.sizes(b);
  const Sym rows = right.size() == 2 ? product({node.sizes.begin(), node.sizes.end() - 1})
                                     : node.sizes.end()[-2];
  if (known(right.back() < few) || (known(rows < few) && !claimer.is_weight(b)))
    return std::nullopt;
  const int64_t tile = claimer.tile_width(right.back());
  const Value packed = claimer.without_repeats(
      b, 2, [&](Value distinct) { return claimer.pack(distinct, 1, tile); });
  const Value left =
      claimer.graph.stage(claimer.widen(a), Need::Strided, ir::row_major(claimer.sizes(a).size()));
  return claimer.add(matmul, {left, packed}, node.sizes, {ir::row_major(node.sizes.size()), tile});
}

std::optional<Value> claim(const Claimer& claimer, const ir::Attention& attention) {
  const ir::Node& node = claimer.node;
  const size_t rank = node.sizes.size();
  const auto query_dim = static_cast<int64_t>(rank) - 2;
  const Sym& queries = node.sizes[query_dim];
  std::vector<Value> operands{node.inputs.begin() + 1, node.inputs.end()};
  for (size_t i = 0; i < 3; ++i)
    operands[i] = claimer.graph.stage(operands[i], Need::Strided, ir::row_major(rank));
  const int64_t vectors = queries.is_constant() && !claimer.generic
                              ? sym::ceil_div(queries, claimer.target.lanes).value()
                              : claimer.most_vectors();
  const int64_t tile =
      std::clamp<int64_t>(vectors, 1, claimer.most_vectors()) * claimer.target.lanes;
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
