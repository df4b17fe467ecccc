#include <cstdio>
#include <unordered_map>

#include "wick/base/settings.h"
#include "wick/compiler/fuse/generalize.h"
#include "wick/compiler/passes.h"
#include "wick/sym/node.h"

namespace wick::compiler {

void generate_code(Draft& draft, const Backend& backend, const Options& options) {
  std::vector<kir::Kernel> kernels;
  std::unordered_map<std::string, size_t> by_text;
  std::vector<std::pair<runtime::Launch*, size_t>> uses;
  for (size_t i = 0; i < draft.fusions.size(); ++i) {
    std::optional<Fusion>& fusion = draft.fusions[i];
    if (!fusion) continue;
    const Sym elements = product(fusion->result.sizes());
    const Generalized general =
        options.generic_kernels ? generalize(*fusion) : Generalized{std::move(*fusion)};
    std::string key = to_string(general.fusion);
    // A name alone does not say what a parameter was assumed to be.
    for (const auto& [parameter, value] : general.values) {
      const sym::Range range = sym::range_of(parameter);
      key += fmt::format(" {}:{}", range.min, range.max);
    }
    const auto [entry, is_new] = by_text.try_emplace(std::move(key), kernels.size());
    runtime::Step& step = draft.plan.steps[i];
    if (is_new) {
      if (debugging("fusion"))
        fmt::print(stderr, "# {}\n{}\n", step.name, to_string(general.fusion));
      kernels.push_back(backend.schedule(general.fusion));
      kir::verify(kernels.back());
      if (debugging("kernels"))
        fmt::print(stderr, "# {}\n{}\n", step.name, to_string(kernels.back()));
      if (options.listing != nullptr)
        *options.listing += fmt::format("\n# {}\n{}", step.name, to_string(kernels.back()));
    }
    const kir::Kernel& kernel = kernels[entry->second];
    auto& launch = std::get<runtime::Launch>(step.action);
    for (const Sym& parameter : kernel.parameters)
      launch.parameters.push_back(general.specialize(parameter));
    // With no element to store, even what a task does outside its loops must not happen.
    launch.tasks = general.specialize(sym::extent_of(kernel.task)) * (elements > 0).as_int();
    launch.scratch_bytes = general.specialize(kernel.scratch_bytes);
    launch.work = general.specialize(kernel.work);
    launch.flops = general.specialize(kernel.flops);
    uses.emplace_back(&launch, entry->second);
  }
  const auto code = backend.build(kernels);
  for (const auto& [launch, kernel] : uses) launch->code = code[kernel];
}

}  // namespace wick::compiler
