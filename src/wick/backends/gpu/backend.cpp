#include "wick/backends/gpu/backend.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "wick/backends/gpu/schedules.h"
#include "wick/backends/gpu/source.h"
#include "wick/base/settings.h"
#include "wick/runtime/stats.h"

namespace wick::gpu {
namespace {

using ir::Value;
using runtime::Code;

// With fewer rows or columns than this, most of a tile would idle, and a plain reduction is faster.
constexpr int64_t few = 8;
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
  const auto& op = node.as<ir::Composite>()->op;
  const Shape& second = graph[node.inputs[2]].sizes;
  if (const auto* convolution = std::get_if<ir::Convolution>(&op))
    return !known(second[0] / convolution->groups < few);
  if (const auto* attention = std::get_if<ir::Attention>(&op)) {
    return !attention->dropout && !attention->ragged &&
           known(attention_bytes(second.back(), node.sizes.back(), node.dtype) <=
                 target.limits.local_bytes);
  }
  const Sym rows = second.size() == 2 ? product({node.sizes.begin(), node.sizes.end() - 1})
                                      : node.sizes.end()[-2];
  return !known(rows < few) && !known(second.back() < few);
}

/// The kernels that some plan still uses, by their devices and names.
struct Loaded {
  std::mutex mutex;
  std::map<std::pair<Device, std::string>, std::weak_ptr<const Code>> kernels;
};

}  // namespace

Backend::Backend(Device device)
    : Backend({device, device >= Device::Cuda ? cuda_c : opencl_c,
               runtime::accelerator(device).limits, setting("WICK_INDEX_BITS") == "64"}) {
  if (setting("WICK_GPU") == "without-float64") target_.limits.has_float64 = false;
}

std::optional<Value> Backend::claim(ir::Graph& graph, const ir::Node& composite,
                                    bool /*generic*/) const {
  // A definition that has folded to a constant has an operand with no elements.
  if (!is_floating(composite.dtype) || graph[composite.inputs[0]].is<ir::Fill>() ||
      target_.limits.group_size < side * side || target_.limits.local_bytes < least_local_bytes ||
      !fills_tiles(graph, composite, target_))
    return std::nullopt;
  std::vector<Value> operands(composite.inputs.begin() + 1, composite.inputs.end());
  for (Value& operand : operands)
    operand = graph[operand].sizes.empty() ? operand : in_memory(graph, operand);
  const auto& op = composite.as<ir::Composite>()->op;
  const auto* attention = std::get_if<ir::Attention>(&op);
  const size_t rank = composite.sizes.size();
  const ir::Composite::Claim claim{
      attention != nullptr ? compiler::result_order(*attention, rank) : ir::row_major(rank),
      side * 16 / size_of(composite.dtype)};
  return graph.add(
      {ir::Composite{op, claim}, std::move(operands), composite.dtype, composite.sizes});
}

kir::Kernel Backend::schedule(const compiler::Fusion& fusion) const {
  if (!fusion.composite) return schedule_loops(fusion, target_);
  const auto* attention = std::get_if<ir::Attention>(&fusion.composite->op);
  return attention != nullptr ? schedule_attention(fusion, *attention) : schedule_product(fusion);
}

// All that are new share one text, since a driver's compiler takes long to start.
std::vector<std::shared_ptr<const Code>> Backend::build(
    std::span<const kir::Kernel> kernels) const {
  static Loaded& loaded = *new Loaded;
  const std::scoped_lock lock(loaded.mutex);
  std::vector<std::shared_ptr<const Code>> code;
  std::vector<std::shared_ptr<Code>> fresh;
  std::vector<std::string> names;
  std::string text(target_.dialect.prelude);
  for (const kir::Kernel& kernel : kernels) {
    const Source source = write_source(kernel, target_);
    std::weak_ptr<const Code>& known = loaded.kernels[{target_.device, source.name}];
    if (code.emplace_back(known.lock()) != nullptr) continue;
    fresh.push_back(std::make_shared<Code>(
        Code{.group_size = kernel.group_size, .reports_faults = source.reports_faults}));
    known = code.back() = fresh.back();
    names.push_back(source.name);
    text += '\n' + source.text;
  }
  if (fresh.empty()) return code;
  if (debugging("source")) fmt::print(stderr, "{}", text);
  const std::vector built = runtime::accelerator(target_.device).build(text, names);
  for (size_t i = 0; i < fresh.size(); ++i) fresh[i]->kernel = built[i];
  runtime::counters().kernels_built += std::ssize(fresh);
  std::erase_if(loaded.kernels, [](const auto& entry) { return entry.second.expired(); });
  return code;
}

}  // namespace wick::gpu
