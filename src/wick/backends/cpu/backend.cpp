#include "wick/backends/cpu/backend.h"

#include "wick/backends/cpu/build.h"
#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/schedules/schedules.h"

namespace wick::cpu {
namespace {

class Backend final : public compiler::Backend {
 public:
  std::optional<ir::Value> claim(ir::Graph& graph, const ir::Node& composite, bool generic,
                                 const Target& target) const override {
    const Claimer claimer{graph, composite, generic, target};
    if (const auto* attention = std::get_if<ir::Attention>(&composite.as<ir::Composite>()->op))
      return claim_attention(claimer, *attention);
    const auto problem = compiler::Contraction::of(graph, composite);
    if (problem.grouping) return claim_groups(claimer, problem);
    if (const auto exact = claim_integers(claimer, problem); exact || !is_floating(composite.dtype))
      return exact;
    return problem.window ? claim_convolution(claimer, problem) : claim_product(claimer, problem);
  }

  kir::Kernel schedule(const compiler::Fusion& fusion, const Target& target) const override {
    if (!fusion.composite) {
      const std::optional<size_t> read_axis = axis_of_all_reads(fusion, target);
      return read_axis ? schedule_squares(fusion, *read_axis, target)
                       : schedule_loops(fusion, target);
    }
    if (const auto* attention = std::get_if<ir::Attention>(&fusion.composite->op))
      return schedule_attention(fusion, *attention, target);
    if (const auto* transform = std::get_if<ir::BlockTransform>(&fusion.composite->op))
      return schedule_transform(fusion, *transform, target);
    if (const auto* quantization = std::get_if<ir::Quantization>(&fusion.composite->op))
      return schedule_quantization(fusion, quantization->grouping, target);
    // A depthwise claim has no panels.
    return fusion.claim().tile == 0 ? schedule_depthwise(fusion, target)
                                    : schedule_product(fusion, target);
  }

  std::vector<std::shared_ptr<const runtime::Code>> build(std::span<const kir::Kernel> kernels,
                                                          const Target& target) const override {
    return build_kernels(kernels, target);
  }
};

}  // namespace

const compiler::Backend& backend() {
  static const Backend instance;
  return instance;
}

}  // namespace wick::cpu
