#include "wick/compiler/passes.h"
#include "wick/compiler/problems/contraction.h"
#include "wick/compiler/problems/encodings.h"
#include "wick/ir/expr.h"

namespace wick::compiler {
namespace {

using ir::ScalarOp;
using ir::Value;

/// The depth of each piece, or 0 for no split. Pieces that fit exactly need no padding.
int64_t piece_for(const Contraction& problem, const Tuning::Splitting& tuning) {
  const int64_t depth = sym::estimate(problem.depth);
  if (problem.window || depth < 2 * tuning.product_piece) return 0;
  const int64_t blocks =
      sym::estimate(problem.batches * sym::ceil_div(problem.rows, tuning.block_rows) *
                    sym::ceil_div(problem.columns, tuning.block_columns));
  if (blocks <= 0 || blocks >= tuning.few_blocks) return 0;
  const int64_t most = std::min(2 * tuning.few_blocks / blocks, depth / tuning.product_piece);
  for (int64_t pieces = most; 2 * pieces > most; --pieces) {
    if (depth % pieces == 0) return depth / pieces;
  }
  return (depth + most - 1) / most;
}

Value in_pieces(ir::Graph& graph, const ir::Node& contraction, const Contraction& problem,
                int64_t piece) {
  const Sym pieces = sym::ceil_div(problem.depth, piece);
  const auto whole = [&](Value operand, size_t from_end) {
    const size_t dim = graph[operand].sizes.size() - from_end;
    return ir::Expr{&graph, operand}.with_length(dim, pieces * piece).value;
  };

  const Shape left_sizes{problem.batches, pieces, problem.rows, piece};
  sym::Index at = sym::axes_of(left_sizes);
  const Value left = graph.view(whole(contraction.inputs[1], 1), left_sizes,
                                problem.left(at[0], at[2], 0, at[1] * piece + at[3]));
  const Shape right_sizes{problem.batches, pieces, 1, piece, problem.columns};
  at = sym::axes_of(right_sizes);
  const Value right = graph.view(whole(contraction.inputs[2], 2), right_sizes,
                                 problem.right(at[0], 0, 0, at[1] * piece + at[3], at[4]));

  const Value definition = plain_product(graph, left, right, contraction.dtype);
  const Value products = graph.add({ir::Composite{ir::Contraction{}},
                                    {definition, left, right},
                                    contraction.dtype,
                                    graph[definition].sizes});
  const Value partial = graph.stage(products, ir::Stage::Need::Dense, ir::row_major(4));
  return graph.reshape(graph.reduce(ScalarOp::Add, partial, {1}), contraction.sizes);
}

}  // namespace

ir::Graph split_depth(const ir::Graph& graph, const Tuning& tuning) {
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    if (!is_contraction(node)) return result.add(std::move(node));
    const Contraction problem = Contraction::of(result, node);
    // Pieces would cut across the groups of a narrow operand, and hide how it is held.
    const bool is_narrow = problem.grouping || !is_floating(node.dtype) ||
                           is_encoded(result, node.inputs[2], tuning.precision);
    const int64_t piece = is_narrow ? 0 : piece_for(problem, tuning.splitting);
    return piece == 0 ? result.add(std::move(node)) : in_pieces(result, node, problem, piece);
  });
}

}  // namespace wick::compiler
