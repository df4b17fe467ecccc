// A symmetric quantiser still saves its zero points, and only their elements tell that they are 0.
#include <algorithm>

#include "wick/compiler/passes.h"

namespace wick::compiler {
namespace {

bool is_all_zeros(const ir::Graph& graph, ir::Value value, const Options& options) {
  const ir::Node& node = graph[value];
  const auto* map = node.as<ir::Map>();
  if (node.is_view() || (map != nullptr && map->op == ir::ScalarOp::Cast))
    return is_all_zeros(graph, node.inputs[0], options);
  const auto* input = node.as<ir::Input>();
  if (input == nullptr || !input->constant || !is_integer(node.dtype)) return false;
  const Buffer& held = options.constants.at(input->slot);
  return held.size() > 0 && std::all_of(held.data(), held.data() + held.size(),
                                        [](std::byte each) { return each == std::byte{0}; });
}

}  // namespace

ir::Graph drop_zero_points(ir::Graph graph, const Options& options) {
  const auto subtracts_nothing = [&](const ir::Graph& within, const ir::Node& node) {
    return node.is<ir::Map>() && node.as<ir::Map>()->op == ir::ScalarOp::Sub &&
           is_all_zeros(within, node.inputs[1], options);
  };
  if (std::ranges::none_of(graph, std::bind_front(subtracts_nothing, std::cref(graph))))
    return graph;
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    return subtracts_nothing(result, node) ? node.inputs[0] : result.add(std::move(node));
  });
}

}  // namespace wick::compiler
