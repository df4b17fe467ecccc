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

runtime::Plan run_passes(ir::Graph graph, const Backend& backend, const Target& target,
                         const Options& options) {
  const Tuning& tuning = target.tuning;
  pass("remove marks", [&] { graph = remove_marks(std::move(graph)); });
  pass("compile regions",
       [&] { graph = compile_regions(std::move(graph), backend, target, options); });
  pass("find attention", [&] { graph = find_attention(graph); });
  pass("absorb projections", [&] { graph = absorb_projections(std::move(graph), tuning); });
  pass("skip unread rows", [&] { graph = skip_unread_rows(std::move(graph)); });
  pass("find contractions", [&] { graph = find_contractions(graph); });
  pass("drop zero points", [&] { graph = drop_zero_points(std::move(graph), options); });
  pass("reduce precision", [&] { graph = reduce_precision(std::move(graph), target, options); });
  if (!options.generic_kernels)
    pass("merge siblings", [&] { graph = merge_siblings(std::move(graph), tuning); });
  pass("delegate", [&] { graph = backend.delegate(std::move(graph), target); });
  if (!is_accelerator(target.device))
    pass("split depth", [&] { graph = split_depth(graph, tuning); });
  pass("claim composites", [&] { graph = claim_composites(graph, backend, target, options); });
  pass("transpose shared", [&] { graph = transpose_shared_operands(std::move(graph), tuning); });
  pass("split reductions", [&] {
    graph = is_accelerator(target.device) ? split_to_fill(graph, target)
                                          : split_reductions(graph, tuning);
  });
  pass("stage boundaries", [&] { graph = stage_boundaries(graph); });
  debug("graph", graph);
  pass("verify", [&] { ir::verify(graph); });

  Draft draft;
  pass("fuse", [&] { draft = fuse(graph, tuning, options); });
  draft.plan.device = target.device;
  if (!options.generic_kernels && !is_accelerator(target.device))
    pass("form groups", [&] { form_groups(draft, target); });
  const Dataflow dataflow(draft);
  pass("elide copies", [&] { elide_copies(draft); });
  pass("check writes", [&] { check_before_writing(draft); });
  pass("generate code", [&] { generate_code(draft, backend, target, options); });
  if (is_accelerator(target.device))
    pass("upload constants", [&] { upload_constants(draft.plan, options); });
  std::vector<runtime::Step> folded;
  if (!options.generic_kernels)
    pass("fold constants", [&] { folded = fold_constants(draft, options); });
  pass("plan memory", [&] { plan_memory(draft.plan); });
  pass("share expressions", [&] { share_expressions(draft.plan); });
  pass("verify plan", [&] { dataflow.verify(folded, draft.plan); });
  return std::move(draft.plan);
}

runtime::Plan compile(ir::Graph graph, const Backend& backend, const Target& target,
                      const Options& options) {
  runtime::Plan plan = run_passes(std::move(graph), backend, target, options);
  debug("plan", plan);
  if (options.listing != nullptr)
    options.listing->insert(0, fmt::format("for {}\n{}", to_string(target), to_string(plan)));
  return plan;
}

}  // namespace wick::compiler
