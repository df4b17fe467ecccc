#include "wick/backends/gpu/backend.h"

#include "wick/backends/gpu/schedules.h"
#include "wick/backends/gpu/source.h"
#include "wick/base/settings.h"
#include "wick/runtime/exec/loader.h"

namespace wick::gpu {
namespace {

using ir::Value;
using runtime::Code;

// What OpenCL 1.2 promises, and what the tiles of a product are chosen for.
constexpr int64_t least_local_bytes = 32 << 10;

/// In memory, at any strides. What it repeats is stored once.
Value in_memory(ir::Graph& graph, Value value) {
  const Shape distinct = distinct_sizes(graph, value);
  const sym::Index axes = sym::axes_of(distinct);
  const Value stored = graph.stage(graph.view(value, distinct, axes), ir::Stage::Need::Strided,
                                   ir::row_major(axes.size()));
  sym::Index source = sym::axes_of(graph[value].sizes);
  for (size_t d = 0; d < source.size(); ++d) source[d] = distinct[d].is(1) ? 0 : source[d];
  return graph.view(stored, graph[value].sizes, source);
}

bool fills_tiles(const ir::Graph& graph, const ir::Node& node, const Target& target) {
  if (const auto* attention = std::get_if<ir::Attention>(&node.as<ir::Composite>()->op)) {
    const Sym bytes =
        attention_bytes(graph[node.inputs[2]].sizes.back(), node.sizes.back(), node.dtype);
    return !attention->dropout && !attention->ragged && known(bytes <= target.limits.local_bytes);
  }
  const auto problem = compiler::Contraction::of(graph, node);
  const int64_t few = target.tuning.gpu.few_lines;
  return !known(problem.columns < few) && (problem.window || !known(problem.rows < few));
}

}  // namespace

std::optional<Value> Backend::claim(ir::Graph& graph, const ir::Node& composite, bool /*generic*/,
                                    const Target& target) const {
  if (target.limits.group_size < side * side || target.limits.local_bytes < least_local_bytes ||
      !is_floating(composite.dtype) || !fills_tiles(graph, composite, target))
    return std::nullopt;
  std::vector<Value> operands(composite.inputs.begin() + 1, composite.inputs.end());
  const auto& op = composite.as<ir::Composite>()->op;
  const size_t rank = composite.sizes.size();
  ir::Composite::Claim claim{ir::row_major(rank), side};
  if (const auto* attention = std::get_if<ir::Attention>(&op)) {
    claim.order = compiler::result_order(*attention, rank);
  } else {
    const Microkernel& microkernel =
        microkernel_for(compiler::Contraction::of(graph, composite).types, target);
    operands[0] = graph.map(ir::ScalarOp::Cast, {operands[0]}, microkernel.types.left);
    claim.tile *= microkernel.sums;
  }
  for (Value& operand : operands)
    operand = graph[operand].sizes.empty() ? operand : in_memory(graph, operand);
  return graph.add(
      {ir::Composite{op, claim}, std::move(operands), composite.dtype, composite.sizes});
}

kir::Kernel Backend::schedule(const compiler::Fusion& fusion, const Target& target) const {
  if (!fusion.composite) return schedule_loops(fusion, target);
  const auto* attention = std::get_if<ir::Attention>(&fusion.composite->op);
  return attention != nullptr ? schedule_attention(fusion, *attention)
                              : schedule_product(fusion, target);
}

std::vector<std::shared_ptr<const Code>> Backend::build(std::span<const kir::Kernel> kernels,
                                                        const Target& target) const {
  std::vector<runtime::Object> objects;
  for (const kir::Kernel& kernel : kernels) {
    const runtime::Object& object = objects.emplace_back(write_source(kernel, target));
    if (debugging("source") && !runtime::find_code(target.device, object.name))
      fmt::print(stderr, "{}\n", object.bytes);
  }
  return runtime::load_code(target.device, std::move(objects));
}

}  // namespace wick::gpu
