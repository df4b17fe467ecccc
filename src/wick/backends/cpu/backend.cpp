#include "wick/backends/cpu/backend.h"

#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/llvm/jit.h"
#include "wick/backends/cpu/schedules/schedules.h"
#include "wick/base/overloaded.h"

namespace wick::cpu {
namespace {

class Backend final : public compiler::Backend {
 public:
  std::optional<ir::Value> claim(ir::Graph& graph, const ir::Node& composite,
                                 bool generic) const override {
    // A definition that has folded to a constant has an operand with no elements.
    if (!is_floating(composite.dtype) || graph[composite.inputs[0]].is<ir::Fill>())
      return std::nullopt;
    using Claimed = std::optional<ir::Value>;
    const Claimer claimer{graph, composite, generic, host_target()};
    const Overloaded by_kind{
        [&](const auto& op) -> Claimed { return cpu::claim(claimer, op); },
        [](const ir::BlockTransform&) -> Claimed { internal_error("it is made claimed"); }};
    return std::visit(by_kind, composite.as<ir::Composite>()->op);
  }

  kir::Kernel schedule(const compiler::Fusion& fusion) const override {
    if (!fusion.composite) return schedule_loops(fusion, host_target());
    if (const auto* attention = std::get_if<ir::Attention>(&fusion.composite->op))
      return schedule_attention(fusion, *attention, host_target());
    if (const auto* transform = std::get_if<ir::BlockTransform>(&fusion.composite->op))
      return schedule_transform(fusion, *transform, host_target());
    return schedule_product(fusion, host_target());
  }

  std::vector<std::shared_ptr<const runtime::Code>> build(
      std::span<const kir::Kernel> kernels) const override {
    return load_kernels(kernels, host_target());
  }
};

}  // namespace

const compiler::Backend& backend() {
  static const Backend instance;
  return instance;
}

}  // namespace wick::cpu
