#include <algorithm>
#include <bit>

#include "wick/compiler/graph/rewriting.h"
#include "wick/compiler/passes.h"
#include "wick/ir/expr.h"

namespace wick::compiler {
namespace {

using ir::Expr;
using ir::Value;

/// Of the largest array behind a value: its elements, and the dimension that it runs along.
std::pair<int64_t, int64_t> grain_of(const ir::Graph& graph, Value value, int steps = 4) {
  const ir::Node& node = graph[value];
  if (node.is<ir::Map>() && steps > 0) {
    std::pair<int64_t, int64_t> largest;
    for (const Value input : node.inputs)
      largest = std::max(largest, grain_of(graph, input, steps - 1));
    return largest;
  }
  const int64_t elements = sym::estimate(product(distinct_sizes(graph, value)));
  const sym::Index axes = sym::axes_of(node.sizes);
  const bool has_source = node.is_view() && !node.as<ir::Reindex>()->source.index.empty();
  for (int64_t dim = std::ssize(axes) - 1; dim >= 0; --dim) {
    if (axes[dim].is_constant()) continue;
    if (!has_source ||
        sym::stride_along(node.as<ir::Reindex>()->source.index.back(), axes[dim]).value_or(0).is(1))
      return {elements, dim};
  }
  return {elements, std::ssize(axes) - 1};
}

/// A group takes each result that is summed along memory, and a thread each of the others.
std::optional<Value> split_reduction(ir::Graph& graph, const ir::Node& node, const Target& target) {
  const Tuning::Gpu& tuning = target.tuning.gpu;
  const int64_t results = sym::estimate(product(node.sizes));
  if (results <= 0) return std::nullopt;
  const int64_t length = sym::estimate(product(graph[node.inputs[0]].sizes)) / results;
  const bool is_across =
      results >= tuning.warp &&
      std::ranges::count(node.as<ir::Reduce>()->dims, grain_of(graph, node.inputs[0]).second) == 0;
  const int64_t groups = is_across ? std::max<int64_t>(results / tuning.usual_group, 1) : results;
  const int64_t least = is_across ? tuning.column_piece : tuning.row_piece;
  const int64_t wanted = target.limits.multiprocessors;
  if (groups >= wanted || length < 4 * least) return std::nullopt;
  const auto piece = static_cast<int64_t>(std::bit_floor<uint64_t>(length * groups / wanted));
  return in_two_stages(graph, node, std::max(piece, least), is_across);
}

/// Each piece is scanned by itself, and then gets the total of those before it.
std::optional<Value> split_scan(ir::Graph& graph, const ir::Node& node, const Target& target) {
  const auto [combiner, dim] = *node.as<ir::Scan>();
  const int64_t piece = target.tuning.gpu.scan_piece;
  const int64_t length = sym::estimate(node.sizes[dim]);
  if (length < 4 * piece ||
      sym::estimate(product(node.sizes)) / length >= target.limits.multiprocessors)
    return std::nullopt;
  const auto scanned = [&, &op = combiner](Expr x, int64_t along) {
    return Expr{&graph, graph.add({ir::Scan{op, along}, {x.value}, node.dtype, x.sizes()})};
  };
  const Element neutral = identity(combiner, node.dtype);
  const Sym pieces = sym::ceil_div(node.sizes[dim], piece);
  Shape padded = node.sizes;
  padded[dim] = pieces * piece;
  Shape in_pieces = node.sizes;
  in_pieces[dim] = piece;
  in_pieces.insert(in_pieces.begin() + dim, pieces);
  const Expr whole{&graph, graph.pad(node.inputs[0], Shape(padded.size()), padded, neutral)};
  const Expr inner = scanned(whole.reshape(in_pieces), dim + 1);

  Shape of_totals = in_pieces;
  of_totals[dim + 1] = 1;
  sym::Index last = sym::axes_of(of_totals);
  last[dim + 1] = piece - 1;
  Shape by_one(of_totals.size());
  by_one[dim] = 1;
  const Value totals = scanned(inner.view(of_totals, last), dim).value;
  const Expr before{&graph, graph.pad(totals, by_one, of_totals, neutral)};
  return apply(combiner, before.expand(in_pieces), inner)
      .reshape(padded)
      .with_length(dim, node.sizes[dim])
      .value;
}

}  // namespace

ir::Graph split_to_fill(const ir::Graph& graph, const Target& target) {
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    const std::optional<Value> split = node.is<ir::Reduce>() ? split_reduction(result, node, target)
                                       : node.is<ir::Scan>() ? split_scan(result, node, target)
                                                             : std::nullopt;
    return split ? *split : result.add(std::move(node));
  });
}

}  // namespace wick::compiler
