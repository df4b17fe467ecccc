#include "wick/compiler/fuse/placements.h"

namespace wick::compiler {

using ir::Value;
using runtime::Array;
using runtime::ArrayId;

Sym dense_offset(const Shape& sizes, const ir::DimOrder& order) {
  return sym::linearize(sym::axes_of(sizes), ir::dense_strides(sizes, order));
}

Placements::Placements(const ir::Graph& graph, const std::vector<bool>& live,
                       const Partition& partition, std::vector<Array>& arrays)
    : graph_(graph), arrays_(arrays), by_node_(graph.size()), wanted_(graph.size()) {
  for (Value value = 0; value < graph.size(); ++value) {
    const ir::Node& node = graph[value];
    if (!live[value]) continue;
    const auto* stage = node.as<ir::Stage>();
    if (stage != nullptr && stage->need != ir::Stage::Need::Strided && !wanted_[node.inputs[0]])
      wanted_[node.inputs[0]] = stage->order;
    if (!partition.stored[value] || !node.is<ir::Concat>()) continue;
    for (const Value part : node.inputs) joined_in_.emplace(part, value);
  }
}

ArrayId Placements::add_array(Array array) {
  arrays_.push_back(std::move(array));
  return static_cast<ArrayId>(arrays_.size()) - 1;
}

ArrayId Placements::input_array(int64_t slot, const ir::Node& node) {
  const auto [entry, is_new] = inputs_.try_emplace(slot);
  if (is_new)
    entry->second = add_array({Array::Kind::Input, node.dtype, product(node.sizes), slot});
  return entry->second;
}

Placement Placements::allocate(Value value, const ir::DimOrder& order) {
  const ir::Node& node = graph_[value];
  return {add_array({.dtype = node.dtype, .count = product(node.sizes)}),
          dense_offset(node.sizes, order)};
}

const Placements::Joined& Placements::join(Value concat, const ir::DimOrder& order) {
  const auto [entry, is_new] = joined_.try_emplace(concat);
  if (is_new) entry->second = {allocate(concat, order), order};
  return entry->second;
}

Placement Placements::place_of_part(Value concat, size_t part) const {
  const ir::Node& node = graph_[concat];
  const int64_t dim = node.as<ir::Concat>()->dim;
  sym::Index index = sym::axes_of(graph_[node.inputs[part]].sizes);
  for (const Value before : std::span(node.inputs).first(part))
    index[dim] += graph_[before].sizes[dim];
  const Placement& whole = joined_.at(concat).placement;
  return {whole.array, sym::at(whole.offset, index)};
}

std::optional<Value> Placements::joined_in(Value part) const {
  const auto found = joined_in_.find(part);
  return found != joined_in_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace wick::compiler
