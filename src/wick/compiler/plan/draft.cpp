#include "wick/compiler/plan/draft.h"

namespace wick::compiler {

void Draft::add(runtime::Step step, std::optional<Fusion> fusion) {
  step.number = numbers++;
  plan.steps.push_back(std::move(step));
  fusions.push_back(std::move(fusion));
}

void Draft::arrange(const std::vector<size_t>& positions) {
  Draft arranged;
  for (const size_t i : positions) {
    arranged.plan.steps.push_back(std::move(plan.steps[i]));
    arranged.fusions.push_back(std::move(fusions[i]));
  }
  plan.steps = std::move(arranged.plan.steps);
  fusions = std::move(arranged.fusions);
}

bool Draft::is_whole_copy(size_t step) const {
  const std::optional<Fusion>& fusion = fusions[step];
  if (!fusion || fusion->terms.size() != 1 || fusion->combiner) return false;
  const auto* load = fusion->value().as<Term::Load>();
  const Sym count = product(fusion->result.sizes());
  const std::vector<runtime::ArrayId>& arrays = plan.steps[step].arrays;
  return load != nullptr && same(load->offset, fusion->offset) &&
         same(count, plan.arrays[arrays[0]].count) && same(count, plan.arrays[arrays[1]].count);
}

bool Draft::can_fail(size_t step) const {
  const std::optional<Fusion>& fusion = fusions[step];
  return !fusion || fusion->terms.can_fail();
}

}  // namespace wick::compiler
