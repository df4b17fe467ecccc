#include <algorithm>

#include "wick/compiler/passes.h"

namespace wick::compiler {
namespace {

using runtime::Array;
using runtime::ArrayId;

/// Which steps can run now. An array is constant only if all the steps that write it are.
std::vector<bool> foldable_steps(const runtime::Plan& plan) {
  std::vector<bool> varies;
  for (const Array& array : plan.arrays) {
    varies.push_back(array.kind == Array::Kind::Input || array.kind == Array::Kind::Output ||
                     !array.count.is_constant());
  }
  std::vector<bool> foldable(plan.steps.size(), true);
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      const runtime::Step& step = plan.steps[i];
      const auto* launch = std::get_if<runtime::Launch>(&step.action);
      const bool fixed =
          launch != nullptr && launch->tasks.is_constant() && launch->work.is_constant() &&
          std::ranges::all_of(launch->parameters, &Sym::is_constant) &&
          std::ranges::none_of(step.arrays, [&](ArrayId array) { return varies[array]; });
      if (fixed || !foldable[i]) continue;
      foldable[i] = false;
      changed = true;
      for (const ArrayId array : step.writes()) varies[array] = true;
    }
  }
  return foldable;
}

}  // namespace

void fold_constants(runtime::Plan& plan) {
  const std::vector<bool> foldable = foldable_steps(plan);
  std::vector<int64_t> uses_left(plan.arrays.size());
  for (const runtime::Step& step : plan.steps) {
    for (const ArrayId array : step.arrays) ++uses_left[array];
  }
  std::vector<runtime::Step> remaining;
  for (size_t i = 0; i < foldable.size(); ++i) {
    runtime::Step& step = plan.steps[i];
    if (!foldable[i]) {
      remaining.push_back(std::move(step));
      continue;
    }
    std::vector<void*> addresses;
    for (const ArrayId id : step.arrays) {
      Array& array = plan.arrays[id];
      if (array.kind == Array::Kind::Temporary)
        array.constant = Buffer::allocate(array.bytes().value());
      array.kind = Array::Kind::Constant;
      addresses.push_back(array.constant.data());
    }
    runtime::launch(std::get<runtime::Launch>(step.action), addresses.data(), {});
    // Each source goes as soon as it is packed, so that the peak is little more than the model.
    for (const ArrayId id : step.arrays) {
      plan.arrays[id].constant.release_pages();
      if (--uses_left[id] == 0) plan.arrays[id].constant = {};
    }
  }
  plan.steps = std::move(remaining);
}

}  // namespace wick::compiler
