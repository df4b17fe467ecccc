#include "wick/base/settings.h"
#include "wick/compiler/fuse/generalize.h"
#include "wick/compiler/passes.h"

namespace wick::compiler {
namespace {

kir::Kernel schedule(const Fusion& fusion, const std::string& name, const Backend& backend,
                     const Target& target, const Options& options) {
  if (debugging("fusion")) fmt::print(stderr, "# {}\n{}\n", name, to_string(fusion));
  verify(fusion);
  kir::Kernel kernel = backend.schedule(fusion, target);
  kir::verify(kernel);
  if (debugging("kernels")) fmt::print(stderr, "# {}\n{}\n", name, to_string(kernel));
  if (options.listing != nullptr)
    *options.listing += fmt::format("\n# {}\n{}", name, to_string(kernel));
  return kernel;
}

runtime::Launch launch_of(const kir::Kernel& kernel, const Generalized& general,
                          const Sym& elements) {
  // With no element to store, even what a task does outside its loops must not happen.
  runtime::Launch launch{
      .tasks = general.specialize(sym::extent_of(kernel.task)) * (elements > 0).as_int(),
      .scratch_bytes = general.specialize(kernel.scratch_bytes),
      .work = general.specialize(kernel.work),
      .flops = general.specialize(kernel.flops)};
  for (const Sym& parameter : kernel.parameters)
    launch.parameters.push_back(general.specialize(parameter));
  return launch;
}

/// A tile's tasks all go to one thread, so they can be as large as suits the caches.
Target on_one_thread(Target target) {
  target.threads = target.tuning.tasks.per_thread = 1;
  return target;
}

}  // namespace

void generate_code(Draft& draft, const Backend& backend, const Target& target,
                   const Options& options) {
  std::vector<kir::Kernel> kernels;
  std::vector<std::pair<runtime::Step*, size_t>> step_and_kernel;
  const auto schedule_all = [&](std::vector<runtime::Step>& steps,
                                std::vector<std::optional<Fusion>>& fusions, const Target& where,
                                sym::IdentityMap<size_t>& by_fusion) {
    for (size_t i = 0; i < steps.size(); ++i) {
      std::optional<Fusion>& fusion = fusions[i];
      if (!fusion) continue;
      const Sym elements = product(fusion->result.sizes());
      const Generalized general =
          options.generic_kernels ? generalize(*fusion) : Generalized{std::move(*fusion)};
      const auto [entry, is_new] =
          by_fusion.try_emplace(identity_of(general.fusion), kernels.size());
      if (is_new)
        kernels.push_back(schedule(general.fusion, steps[i].name, backend, where, options));
      steps[i].action = launch_of(kernels[entry->second], general, elements);
      step_and_kernel.emplace_back(&steps[i], entry->second);
    }
  };
  sym::IdentityMap<size_t> shared;
  schedule_all(draft.plan.steps, draft.fusions, target, shared);
  const size_t own_count = step_and_kernel.size();
  sym::IdentityMap<size_t> in_groups;
  for (Draft::Body& body : draft.bodies)
    schedule_all(body.plan->steps, body.fusions, on_one_thread(target), in_groups);
  const auto code_of = [](runtime::Step* step) -> auto& {
    return std::get<runtime::Launch>(step->action).code;
  };
  const auto code = backend.build(kernels, target);
  for (const auto& [step, kernel] : step_and_kernel) code_of(step) = code[kernel];
  if (options.builder == nullptr) return;

  // What is computed ahead keeps the target's layouts and schedules, in the builder's instructions.
  Target stand_in = target;
  stand_in.processor = *options.builder;
  const std::vector<bool> foldable = draft.foldable_steps();
  for (const auto& [step, kernel] : std::span(step_and_kernel).first(own_count)) {
    if (foldable[step - draft.plan.steps.data()])
      code_of(step) = backend.build({&kernels[kernel], 1}, stand_in)[0];
  }
}

}  // namespace wick::compiler
