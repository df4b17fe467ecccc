#include "wick/compiler/compile.h"

#include <chrono>
#include <cstdio>

#include "wick/base/settings.h"
#include "wick/compiler/passes.h"
#include "wick/compiler/plan/dataflow.h"

namespace wick::compiler {
namespace {

void debug(std::string_view topic, const auto& printable) {
  if (debugging(topic)) fmt::print(stderr, "{}\n", to_string(printable));
}

void pass(std::string_view name, const std::function<void()>& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  if (debugging("passes")) fmt::print(stderr, "{:<18}{:9.2f} ms\n", name, taken.count());
}

}  // namespace

runtime::Plan compile(ir::Graph graph, const Backend& backend, const Options& options) {
  Draft draft;
  pass("remove marks", [&] { graph = remove_marks(std::move(graph)); });
  pass("compile regions", [&] { graph = compile_regions(graph, backend, options); });
  pass("find attention", [&] { graph = find_attention(graph); });
  pass("claim composites", [&] { graph = claim_composites(graph, backend, options); });
  pass("split reductions", [&] { graph = split_reductions(graph); });
  pass("stage boundaries", [&] { graph = stage_boundaries(graph); });
  debug("graph", graph);
  pass("verify", [&] { ir::verify(graph); });
  pass("fuse", [&] { draft = fuse(graph, options); });
  const Dataflow dataflow(draft);
  pass("elide copies", [&] { elide_copies(draft); });
  pass("check writes", [&] { check_before_writing(draft); });
  pass("generate code", [&] { generate_code(draft, backend, options); });
  draft.plan.device = options.device;
  if (is_accelerator(options.device))
    pass("upload constants", [&] { upload_constants(draft.plan, options); });
  std::vector<runtime::Step> folded;
  if (!options.generic_kernels)
    pass("fold constants", [&] { folded = fold_constants(draft.plan, options); });
  pass("plan memory", [&] { plan_memory(draft.plan); });
  debug("plan", draft.plan);
  pass("verify plan", [&] { dataflow.verify(folded, draft.plan); });
  if (options.listing != nullptr) options.listing->insert(0, to_string(draft.plan));
  return std::move(draft.plan);
}

}  // namespace wick::compiler
