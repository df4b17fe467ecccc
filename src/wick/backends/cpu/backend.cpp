#include "wick/backends/cpu/backend.h"

#include "wick/backends/cpu/claim.h"
#include "wick/backends/cpu/jit.h"
#include "wick/backends/cpu/schedules.h"

namespace wick::cpu {
namespace {

class Backend final : public compiler::Backend {
 public:
  std::optional<ir::Value> claim(ir::Graph& graph, const ir::Node& composite,
                                 bool generic) const override {
    return cpu::claim(graph, composite, generic, host_target());
  }

  kir::Kernel schedule(const compiler::Fusion& fusion) const override {
    if (!fusion.composite) return schedule_loops(fusion, host_target());
    if (const auto* attention = std::get_if<ir::Attention>(&fusion.composite->op))
      return schedule_attention(fusion, *attention, host_target());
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
