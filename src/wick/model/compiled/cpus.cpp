#include "wick/model/compiled/cpus.h"

#include <algorithm>

#include "wick/backends/cpu/backend.h"
#include "wick/formats/pt2/operands.h"
#include "wick/platform/cpu_features.h"
#include "wick/tensor/host_target.h"

namespace wick::model {
namespace {

bool has_dtype(const formats::Graph& graph, DType dtype) {
  bool found = std::ranges::any_of(graph.tensors,
                                   [&](const auto& each) { return each.second.dtype == dtype; });
  for (const formats::Node& node : graph.nodes) {
    for (const auto& [name, operand] : node.inputs) {
      formats::for_each_leaf(operand, [&](const formats::Operand& leaf) {
        const auto* region = std::get_if<formats::Operand::Subgraph>(&leaf.value);
        found = found || (region != nullptr && has_dtype(**region, dtype));
      });
    }
  }
  return found;
}

bool multiplies_bytes(const formats::Program& program) {
  return program.precision == Precision::Int8 || program.precision == Precision::Int4 ||
         has_dtype(program.graph, DType::Int8);
}

bool multiplies_bfloat16(const formats::Program& program) {
  return program.precision == Precision::BFloat16 || has_dtype(program.graph, DType::BFloat16);
}

std::vector<std::string> usual_names(const std::vector<formats::Program>& programs) {
  const bool bytes = std::ranges::any_of(programs, multiplies_bytes);
  const bool bfloat16 = std::ranges::any_of(programs, multiplies_bfloat16);
  using Row = std::pair<const char*, bool>;
  const auto rows = platform::architecture == "aarch64"
                        ? std::vector<Row>{{"neon", true},
                                           {"neon-dotprod", bytes},
                                           {"neon-bf16", bytes || bfloat16}}
                        : std::vector<Row>{{"avx2", true},
                                           {"avx2-vnni", bytes},
                                           {"avx512", true},
                                           {"avx512-vnni", bytes},
                                           {"avx512-bf16", bfloat16}};
  std::vector<std::string> names;
  for (const auto& [name, is_wanted] : rows) {
    if (is_wanted) names.emplace_back(name);
  }
  return names;
}

}  // namespace

std::vector<NamedTarget> targets_for(std::vector<std::string> names,
                                     const std::vector<formats::Program>& programs) {
  if (names.empty()) names = usual_names(programs);
  std::vector<NamedTarget> targets;
  for (const std::string& name : names) {
    const compiler::Processor processor =
        cpu::portable(name == "native" ? cpu::own_processor() : cpu::processor_named(name));
    const auto is_same = [&](const NamedTarget& other) {
      const compiler::Processor& its = other.target.processor;
      return its.triple == processor.triple && its.needs == processor.needs;
    };
    if (std::ranges::any_of(targets, is_same)) continue;
    compiler::Target target = with_settings(compiler::Target::of(processor));
    // The least that such processors have, but for Intel's oldest.
    target.l2_bytes = target.lanes > 8 ? 1 << 20 : 512 << 10;
    targets.push_back({name, target});
  }
  std::ranges::sort(targets, std::greater(), [](const NamedTarget& each) {
    return std::tuple(each.target.lanes, each.target.processor.needs.size(), each.name);
  });
  if (targets.size() > 1) {
    for (NamedTarget& each : targets) each.target.packs_for = targets[0].target.processor;
  }
  return targets;
}

}  // namespace wick::model
