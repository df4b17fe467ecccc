#include "wick/compiler/plan/draft.h"

#include <algorithm>

namespace wick::compiler {

void Draft::add(runtime::Step step, std::optional<Fusion> fusion, bool is_constant) {
  step.number = computes_constant.size();
  computes_constant.push_back(is_constant);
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
  const auto fails = [](const std::optional<Fusion>& each) {
    return !each || each->terms.can_fail();
  };
  const auto body = std::ranges::find(bodies, plan.steps[step].number, &Body::number);
  return body != bodies.end() ? std::ranges::any_of(body->fusions, fails) : fails(fusions[step]);
}

// An array is constant only if all the steps that write it are, and none that must wait for the
// call reads it before the last of those.
std::vector<bool> Draft::foldable_steps() const {
  using Kind = runtime::Array::Kind;
  std::vector<bool> varies;
  for (const runtime::Array& array : plan.arrays) {
    varies.push_back(array.kind == Kind::Input || array.kind == Kind::Output ||
                     !array.count.is_constant());
  }
  std::vector<size_t> last_write(plan.arrays.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (const runtime::ArrayId array : plan.steps[i].writes()) last_write[array] = i;
  }
  std::vector<bool> foldable(plan.steps.size(), true);
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      const runtime::Step& step = plan.steps[i];
      const bool fixed =
          computes_constant[step.number] &&
          std::ranges::none_of(step.arrays, [&](runtime::ArrayId array) { return varies[array]; });
      if (fixed || !foldable[i]) continue;
      foldable[i] = false;
      changed = true;
      for (const runtime::ArrayId array : step.writes()) varies[array] = true;
      for (const runtime::ArrayId array : step.reads())
        varies[array] = varies[array] || last_write[array] > i;
    }
  }
  return foldable;
}

}  // namespace wick::compiler
