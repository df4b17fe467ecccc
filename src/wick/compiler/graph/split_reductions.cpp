#include <algorithm>

#include "wick/compiler/graph/rewriting.h"
#include "wick/compiler/passes.h"

namespace wick::compiler {
namespace {

/// Whether it is a short formula of a composite that writes this dimension innermost.
bool lies_along(const ir::Graph& graph, ir::Value value, int64_t dim, int steps = 6) {
  const ir::Node& node = graph[value];
  if (const auto* composite = node.as<ir::Composite>())
    return composite->claim && composite->claim->order.back() == dim;
  return steps > 0 && node.is<ir::Map>() && std::ranges::any_of(node.inputs, [&](ir::Value input) {
           return lies_along(graph, input, dim, steps - 1);
         });
}

}  // namespace

ir::Value in_two_stages(ir::Graph& graph, const ir::Node& node, int64_t piece,
                        bool pieces_outermost) {
  const ir::Reduce& reduce = *node.as<ir::Reduce>();
  const Shape& sizes = graph[node.inputs[0]].sizes;
  Shape reduced;
  for (const int64_t dim : reduce.dims) reduced.push_back(sizes[dim]);

  // The kept dimensions, then one that runs over all the reduced ones.
  Shape rows = node.sizes;
  rows.push_back(product(reduced));
  sym::Index source = sym::axes_of(rows);
  const sym::Index within = sym::unflatten(source.back(), reduced);
  source.pop_back();
  for (size_t i = 0; i < within.size(); ++i) source[reduce.dims[i]] = within[i];
  const ir::Value flat = graph.view(node.inputs[0], rows, source);

  const Sym pieces = sym::ceil_div(rows.back(), piece);
  rows.back() = pieces * piece;
  const ir::Value padded =
      graph.pad(flat, Shape(rows.size()), rows, identity(reduce.combiner, node.dtype));
  rows.back() = pieces;
  rows.emplace_back(piece);
  const auto rank = std::ssize(node.sizes);
  const ir::Value partial = graph.reduce(reduce.combiner, graph.reshape(padded, rows), {rank + 1});
  ir::DimOrder order = ir::row_major(rows.size());
  if (pieces_outermost) std::rotate(order.begin(), order.begin() + rank, order.end());
  const ir::Value stored = graph.stage(partial, ir::Stage::Need::Dense, order);
  return graph.reshape(graph.reduce(reduce.combiner, stored, {rank}), node.sizes);
}

ir::Graph split_reductions(const ir::Graph& graph, const Tuning& tuning) {
  const Tuning::Splitting& by = tuning.splitting;
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    if (node.is<ir::Reduce>()) {
      const int64_t results = sym::estimate(product(node.sizes));
      const int64_t elements = sym::estimate(product(result[node.inputs[0]].sizes));
      if (elements >= by.long_reduction && results <= by.few_channels && results > 1 &&
          node.sizes.size() > 2 && !node.sizes[1].is(1) && lies_along(result, node.inputs[0], 1))
        return in_two_stages(result, node, by.channels_piece, true);
      if (results > 0 && results < by.few_results && elements / results >= by.long_reduction)
        return in_two_stages(result, node, by.reduction_piece, false);
    }
    return result.add(std::move(node));
  });
}

}  // namespace wick::compiler
