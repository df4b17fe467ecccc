#include "wick/model/missing.h"

#include <algorithm>
#include <array>
#include <map>

#include "wick/base/excerpt.h"
#include "wick/base/overloaded.h"
#include "wick/formats/pt2/arithmetic.h"
#include "wick/model/higher_order.h"
#include "wick/model/vmap_role.h"
#include "wick/tensor/operator.h"

namespace wick::model {
namespace {

using formats::Graph;
using formats::Node;
using formats::Operand;

/// How many nodes need each thing that wick lacks.
using Missing = std::map<std::string, int>;

void find_missing(const Graph& graph, Missing& missing);

void find_missing(const Operand& operand, Missing& missing) {
  std::visit(Overloaded{
                 [&](const Operand::Unsupported& unsupported) { ++missing[unsupported.what]; },
                 [&](const Operand::Target& target) {
                   if (find_operator(target.name) == nullptr) ++missing[target.name];
                 },
                 [&](const Operand::Subgraph& graph) { find_missing(*graph, missing); },
                 [&](const Operand::List& list) {
                   for (const Operand& item : list) find_missing(item, missing);
                 },
                 [](const auto&) {},
             },
             operand.value);
}

void find_missing(const Graph& graph, Missing& missing) {
  for (const Node& node : graph.nodes) {
    if (!is_supported(node)) ++missing[node.target];
    for (const auto& [name, operand] : node.inputs) find_missing(operand, missing);
  }
  for (const Operand& output : graph.outputs) find_missing(output, missing);
}

/// Whether the operator takes or makes weights in a layout that only one kernel understands.
bool has_packed_weights(std::string_view target) {
  constexpr auto marks =
      std::to_array<std::string_view>({"_int4pack", "._dyn_quant_", "int4mm_packed", "da8w4_linear",
                                       "float8_linear", "_linear_8bit_act_", "onednn.q"});
  return std::ranges::any_of(
      marks, [&](std::string_view mark) { return target.find(mark) != std::string_view::npos; });
}

}  // namespace

bool is_supported(const Node& node) {
  return find_operator(node.target) != nullptr || formats::is_arithmetic(node.target) ||
         find_higher_order(node.target) != nullptr || vmap_role(node) != Vmap::None;
}

std::vector<std::string> list_missing(const Graph& graph) {
  Missing missing;
  find_missing(graph, missing);
  std::vector<std::string> lines;
  for (const auto& [what, count] : missing)
    lines.push_back(fmt::format("{} ({} {})", excerpt(what), count, count == 1 ? "use" : "uses"));
  return lines;
}

void check_supported(const Graph& graph) {
  const std::vector<std::string> missing = list_missing(graph);
  if (missing.empty()) return;
  std::string lines = "\n    " + join(missing, "\n    ");
  if (std::ranges::any_of(missing, has_packed_weights)) {
    lines +=
        "\nIts weights are packed for one instruction set. Quantise it with a configuration that "
        "leaves them plain, such as torchao's IntxWeightOnlyConfig.";
  }
  // Room for some hundreds of names, which is more than any real model lacks.
  fail<UnsupportedError>("the model needs what wick does not support:{}", excerpt(lines, 20'000));
}

}  // namespace wick::model
