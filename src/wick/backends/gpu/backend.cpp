#include "wick/backends/gpu/backend.h"

#include "wick/backends/gpu/claims.h"
#include "wick/backends/gpu/routines.h"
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

}  // namespace

ir::Graph Backend::delegate(ir::Graph graph, const Target& target) const {
  if (target.limits.has_product_library) graph = with_library_products(graph, target);
  return is_accelerator(target.device) ? with_device_sorts(graph, *this, target) : graph;
}

std::optional<Value> Backend::claim(ir::Graph& graph, const ir::Node& composite, bool /*generic*/,
                                    const Target& target) const {
  if (target.limits.group_size < side * side || target.limits.local_bytes < least_local_bytes ||
      !is_floating(composite.dtype))
    return std::nullopt;
  return compiler::is_contraction(composite) ? claim_product(graph, composite, target)
                                             : claim_attention(graph, composite, target);
}

kir::Kernel Backend::schedule(const compiler::Fusion& fusion, const Target& target) const {
  if (!fusion.composite) {
    std::optional<kir::Kernel> in_fours = schedule_fours(fusion, target);
    return in_fours ? *std::move(in_fours) : schedule_loops(fusion, target);
  }
  const auto* attention = std::get_if<ir::Attention>(&fusion.composite->op);
  if (attention == nullptr) return schedule_product(fusion, target);
  return fusion.claim().tile == side ? schedule_attention(fusion, *attention)
                                     : schedule_attention_tiles(fusion, *attention);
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
