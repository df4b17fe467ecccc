#include "wick/backends/gpu/routines.h"
#include "wick/compiler/graph/rewriting.h"
#include "wick/compiler/problems/contraction.h"
#include "wick/compiler/problems/encodings.h"
#include "wick/runtime/counters.h"
#include "wick/runtime/exec/device_queue.h"

namespace wick::gpu {
namespace {

using compiler::Contraction;
using compiler::Target;
using ir::Value;

bool suits(const ir::Graph& graph, const ir::Node& node, const Target& target) {
  if (!compiler::is_contraction(node) || node.dtype != DType::Float32) return false;
  const Contraction problem = Contraction::of(graph, node);
  const int64_t few = target.tuning.gpu.few_lines;
  return !problem.window && problem.types.left == problem.types.right && known(problem.depth > 0) &&
         sym::estimate(problem.rows) >= few && sym::estimate(problem.columns) >= few &&
         !is_encoded(graph, node.inputs[2], target.tuning.precision);
}

/// As the weights of a linear layer do.
bool lies_along_depth(const ir::Node& right) {
  const Sym depth = sym::axes_of(right.sizes).end()[-2];
  if (!right.is_view() || depth.is_constant()) return false;
  const sym::Index& source = right.as<ir::Reindex>()->source.index;
  return !source.empty() && sym::stride_along(source.back(), depth).value_or(0).is(1);
}

/// The one row that a value repeats, if it does.
std::optional<Value> row_of(ir::Graph& graph, Value value) {
  const Shape distinct = distinct_sizes(graph, value);
  const Shape row{graph[value].sizes.back()};
  if (!same(product(distinct), row[0]) || !same(distinct.back(), row[0])) return std::nullopt;
  sym::Index source(distinct.size());
  source.back() = sym::axes_of(row)[0];
  return graph.view(value, row, source);
}

Value by_library(ir::Graph& graph, const ir::Node& node, std::optional<Value> bias,
                 const Target& target) {
  const Contraction problem = Contraction::of(graph, node);
  const bool is_transposed = lies_along_depth(graph[node.inputs[2]]);
  const Value right =
      graph.reshape(node.inputs[2], {problem.batches, problem.depth, problem.columns});
  std::vector<Value> inputs{
      graph.reshape(node.inputs[1], {problem.batches, problem.rows, problem.depth}),
      is_transposed ? graph.transpose(right) : right};
  if (bias) inputs.push_back(*bias);
  const auto routine = [is_transposed, allows_tf32 = target.tuning.gpu.allows_tf32](
                           runtime::HostCall& call, runtime::DeviceQueue& queue) {
    const runtime::HostArray& left = call.inputs[0];
    const runtime::HostArray result = call.result(0);
    if (result.numel() == 0) return;
    ++runtime::counters().launches;
    queue.add({result.data, left.data, call.inputs[1].data,
               call.inputs.size() > 2 ? call.inputs[2].data : nullptr, left.dtype, left.shape[0],
               left.shape[1], result.shape.back(), left.shape[2], is_transposed, allows_tf32});
  };
  graph.origin = node.origin;
  const Value step = graph.add(
      {ir::Host{runtime::function_on_device(routine), {{node.dtype, node.sizes}}}, inputs});
  return graph.add({ir::Result{0}, {step}, node.dtype, node.sizes});
}

}  // namespace

// Of the library's epilogues only the bias is used. Its GELU is the approximate one, and what its
// ReLU makes of a NaN is not documented.
ir::Graph with_library_products(const ir::Graph& graph, const Target& target) {
  const std::vector<int> uses = compiler::count_uses(graph);
  const ir::Graph with_biases =
      compiler::rewrite_by_value(graph, [&](ir::Graph& result, Value old, ir::Node node) {
        const auto* map = node.as<ir::Map>();
        for (size_t i = 0; map != nullptr && map->op == ir::ScalarOp::Add && i < 2; ++i) {
          const ir::Node& product = result[node.inputs[i]];
          if (uses[graph[old].inputs[i]] != 1 || !suits(result, product, target)) continue;
          if (const std::optional<Value> bias = row_of(result, node.inputs[1 - i]))
            return by_library(result, product, bias, target);
        }
        return result.add(std::move(node));
      });
  return ir::rewrite(with_biases, [&](ir::Graph& result, ir::Node node) {
    return suits(result, node, target) ? by_library(result, node, std::nullopt, target)
                                       : result.add(std::move(node));
  });
}

}  // namespace wick::gpu
