#include <algorithm>
#include <utility>

#include "wick/base/progress.h"
#include "wick/compiler/passes.h"
#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/budget.h"
#include "wick/runtime/exec/huge_pages.h"
#include "wick/runtime/exec/run.h"
#include "wick/sym/node.h"

namespace wick::compiler {
namespace {

using runtime::Array;
using runtime::ArrayId;
using Recipe = FoldedConstants::Recipe;

/// What each array holds once the foldable steps have run.
std::vector<Recipe> recipes_of(const runtime::Plan& plan, const std::vector<bool>& foldable,
                               FoldedConstants& folded) {
  std::vector<Recipe> recipes;
  recipes.reserve(plan.arrays.size());
  for (const Array& array : plan.arrays) {
    const int64_t bytes = array.count.is_constant() ? array.bytes().value() : -1;
    recipes.push_back(folded.recipe(array.constant.data(), array.constant.owner(), {bytes}));
  }
  for (size_t i = 0; i < foldable.size(); ++i) {
    if (!foldable[i]) continue;
    const runtime::Step& step = plan.steps[i];
    const auto& launch = std::get<runtime::Launch>(step.action);
    std::vector<int64_t> details{launch.tasks.value()};
    for (const Sym& parameter : launch.parameters) details.push_back(parameter.value());
    for (const ArrayId id : step.arrays) details.push_back(recipes[id]);
    for (const ArrayId id : step.writes()) {
      recipes[id] = folded.recipe(launch.code.get(), launch.code, details);
      details.push_back(0);
    }
  }
  return recipes;
}

/// The foldable steps that lead to an array which is `wanted`, or to a check, which writes none.
std::vector<bool> steps_for(const runtime::Plan& plan, std::vector<bool> foldable,
                            std::vector<bool> wanted) {
  for (size_t i = foldable.size(); i-- > 0;) {
    const runtime::Step& step = plan.steps[i];
    const auto is_wanted = [&](ArrayId id) -> bool { return wanted[id]; };
    foldable[i] =
        foldable[i] && (step.written == 0 || std::ranges::any_of(step.writes(), is_wanted));
    if (!foldable[i]) continue;
    for (const ArrayId id : step.arrays) wanted[id] = true;
  }
  return foldable;
}

/// Of the arrays that the steps compute, less what preparing the weights accounts for.
int64_t bytes_beyond_weights(const runtime::Plan& plan, const std::vector<bool>& chosen) {
  // Winograd's method makes a filter up to 8 times as large, and packing copies that.
  constexpr int64_t growth = 16;
  int64_t bytes = 0;
  for (const Array& array : plan.arrays) bytes -= growth * array.constant.size();
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (!chosen[i]) continue;
    for (const ArrayId id : plan.steps[i].writes())
      bytes = sym::checked_add(bytes, plan.arrays[id].bytes().value());
  }
  return std::max<int64_t>(bytes, 0);
}

void run_now(runtime::Plan& plan, const std::vector<bool>& chosen, const std::vector<bool>& kept) {
  runtime::Charge charge;
  within("what depends only on constants", [&] { charge.add(bytes_beyond_weights(plan, chosen)); });
  const Stage stage("packing weights", std::ranges::count(chosen, true));
  std::vector<int64_t> uses_left(plan.arrays.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    for (const ArrayId array : plan.steps[i].arrays) uses_left[array] += chosen[i] ? 1 : 0;
  }
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (!chosen[i]) continue;
    const runtime::Step& step = plan.steps[i];
    std::vector<void*> addresses;
    for (const ArrayId id : step.arrays) {
      Array& array = plan.arrays[id];
      if (array.kind == Array::Kind::Temporary)
        array.constant = kept[id] && !is_accelerator(plan.device)
                             ? runtime::allocate_lasting(array.bytes().value())
                             : runtime::allocate_on(plan.device, array.bytes().value());
      array.kind = Array::Kind::Constant;
      addresses.push_back(array.constant.data());
    }
    runtime::launch(std::get<runtime::Launch>(step.action), addresses, plan.device);
    // Each source goes as soon as it is packed, so that the peak is little more than the model.
    for (const ArrayId id : step.arrays) {
      plan.arrays[id].constant.release_pages();
      if (--uses_left[id] == 0 && !kept[id]) plan.arrays[id].constant = {};
    }
    stage.advance();
  }
}

}  // namespace

std::vector<runtime::Step> fold_constants(Draft& draft, const Options& options) {
  runtime::Plan& plan = draft.plan;
  FoldedConstants own;
  FoldedConstants& folded = options.folded != nullptr ? *options.folded : own;
  const std::vector<bool> foldable = draft.foldable_steps();
  const std::vector<Recipe> recipes = recipes_of(plan, foldable, folded);

  std::vector<bool> computed(plan.arrays.size());
  std::vector<bool> kept(plan.arrays.size());
  for (size_t i = 0; i < foldable.size(); ++i) {
    const runtime::Step& step = plan.steps[i];
    for (const ArrayId id : foldable[i] ? step.writes() : step.arrays)
      (foldable[i] ? computed : kept)[id] = true;
  }
  std::vector<bool> wanted(plan.arrays.size());
  for (size_t id = 0; id < wanted.size(); ++id)
    wanted[id] = computed[id] && kept[id] && !folded.results.contains(recipes[id]);
  run_now(plan, steps_for(plan, foldable, wanted), kept);

  for (size_t id = 0; id < wanted.size(); ++id) {
    Array& array = plan.arrays[id];
    if (!kept[id]) array.constant = {};
    if (!computed[id] || !kept[id]) continue;
    array.kind = Array::Kind::Constant;
    array.constant = folded.results.try_emplace(recipes[id], array.constant).first->second;
  }
  std::vector<runtime::Step> done;
  for (size_t i = 0; runtime::Step & step : std::exchange(plan.steps, {}))
    (foldable[i++] ? done : plan.steps).push_back(std::move(step));
  return done;
}

}  // namespace wick::compiler
