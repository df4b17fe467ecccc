#include "wick/ir/graph.h"

#include <algorithm>
#include <numeric>

namespace wick::ir {

Value Graph::add(Node node) {
  if (const std::optional<Value> simpler = simplify(node)) return *simpler;
  sym::Identity identity;
  identify(identity, node);
  const auto* input = node.as<Input>();
  const bool constant =
      input != nullptr
          ? input->constant
          : !node.is<Host>() && !identity.has_symbol() &&
                std::ranges::all_of(node.inputs, [&](Value x) { return is_constant(x); });
  if (!node.is<Host>() && !node.is<Mark>()) {
    const auto [entry, is_new] = by_identity_.try_emplace(std::move(identity), size());
    if (!is_new) return entry->second;
  }
  is_constant_.push_back(constant);
  if (node.origin.empty()) node.origin = origin;
  nodes_.push_back(std::move(node));
  return size() - 1;
}

Value Graph::fill(Element value, Shape sizes) {
  return add({Fill{value}, {}, value.dtype(), std::move(sizes)});
}

Value Graph::map(ScalarOp op, std::vector<Value> inputs, std::optional<DType> result) {
  const Node& last = nodes_[inputs.back()];
  const DType dtype = result.value_or(is_comparison(op) ? DType::Bool : last.dtype);
  return add({Map{op}, std::move(inputs), dtype, last.sizes});
}

Value Graph::view(Value input, Shape sizes, sym::Index source) {
  return add({Reindex{{std::move(source)}}, {input}, nodes_[input].dtype, std::move(sizes)});
}

Value Graph::reshape(Value input, Shape sizes) {
  const Sym position = sym::flatten(sym::axes_of(sizes), sizes);
  return view(input, std::move(sizes), sym::unflatten(position, nodes_[input].sizes));
}

Value Graph::transpose(Value input) {
  Shape sizes = nodes_[input].sizes;
  std::swap(sizes.back(), sizes.end()[-2]);
  sym::Index source = sym::axes_of(sizes);
  std::swap(source.back(), source.end()[-2]);
  return view(input, sizes, source);
}

Value Graph::pad(Value input, Shape before, Shape sizes, Element value) {
  return add({Pad{std::move(before)}, {input, fill(value, {})}, value.dtype(), std::move(sizes)});
}

Value Graph::reduce(ScalarOp combiner, Value input, std::vector<int64_t> dims) {
  Shape sizes = nodes_[input].sizes;
  for (const int64_t dim : dims)
    invariant(dim >= 0 && dim < std::ssize(sizes), "a reduction's dimensions exist");
  std::erase_if(dims, [&](int64_t dim) { return sizes[dim].is(1); });
  if (dims.empty()) return input;
  const bool is_empty = std::ranges::any_of(dims, [&](int64_t dim) { return sizes[dim].is(0); });
  for (const int64_t dim : dims) sizes[dim] = 1;
  const DType dtype = nodes_[input].dtype;
  if (is_empty) return fill(identity(combiner, dtype), std::move(sizes));
  std::ranges::sort(dims);
  return add({Reduce{combiner, std::move(dims)}, {input}, dtype, std::move(sizes)});
}

Value Graph::stage(Value input, Stage::Need need, DimOrder order) {
  return add({Stage{need, std::move(order)}, {input}, nodes_[input].dtype, nodes_[input].sizes});
}

std::optional<Value> Graph::simplify(const Node& node) {
  const bool is_empty = std::ranges::any_of(node.sizes, [](const Sym& size) { return size.is(0); });
  if (is_empty && !node.is<Fill>() && !node.is<Input>() && !node.is<Stage>())
    return fill(Element::from_int(0, node.dtype), node.sizes);
  if (node.is_view()) return simplify_view(node);
  if (const auto* iota = node.as<Iota>(); iota != nullptr && iota->value.is_constant()) {
    return fill(Element::from_int(iota->value.value(), node.dtype), node.sizes);
  }
  if (const auto* pad = node.as<Pad>()) {
    const bool adds_nothing = same(node.sizes, nodes_[node.inputs[0]].sizes) &&
                              same(pad->before, Shape(node.sizes.size()));
    if (adds_nothing) return node.inputs[0];
  }
  if (node.is<Concat>() && node.inputs.size() == 1) return node.inputs[0];
  const auto* map = node.as<Map>();
  if (map == nullptr) return std::nullopt;
  const Node& first = nodes_[node.inputs[0]];
  if ((map->op == ScalarOp::Cast || map->op == ScalarOp::Bitcast) && first.dtype == node.dtype)
    return node.inputs[0];
  if (map->op == ScalarOp::Select && first.is<Fill>())
    return node.inputs[first.as<Fill>()->value.bits() != 0 ? 1 : 2];
  // An integer division may fail, and that is the kernel's to report.
  if (can_fail(map->op, node.dtype)) return std::nullopt;
  std::vector<Element> operands;
  for (const Value input : node.inputs) {
    if (!nodes_[input].is<Fill>()) return std::nullopt;
    operands.push_back(nodes_[input].as<Fill>()->value);
  }
  return fill(apply(map->op, node.dtype, operands), node.sizes);
}

std::optional<Value> Graph::simplify_view(const Node& node) {
  const sym::Index& source = node.as<Reindex>()->source.index;
  const Node& input = nodes_[node.inputs[0]];
  if (same(node.sizes, input.sizes) && same(source, sym::axes_of(node.sizes)))
    return node.inputs[0];
  if (const auto* constant = input.as<Fill>()) return fill(constant->value, node.sizes);
  if (const auto* iota = input.as<Iota>()) {
    const Sym value = sym::at(iota->value, source);
    if (sym::is_tangled({value})) return std::nullopt;
    return add({Iota{value}, {}, node.dtype, node.sizes});
  }
  // One slice of a stack is the part itself, which keeps the parts of complex numbers apart.
  if (const auto* concat = input.as<Concat>(); concat && source[concat->dim].is_constant()) {
    sym::Index inside = source;
    for (const Value part : input.inputs) {
      const Sym& length = nodes_[part].sizes[concat->dim];
      if (!length.is_constant()) break;
      if (inside[concat->dim].value() < length.value()) return view(part, node.sizes, inside);
      inside[concat->dim] -= length;
    }
  }
  if (!input.is_view()) return std::nullopt;
  sym::Index composed = sym::at(input.as<Reindex>()->source.index, source);
  if (sym::is_tangled(composed)) return std::nullopt;
  return view(input.inputs[0], node.sizes, std::move(composed));
}

bool is_reshape(const Graph& graph, const Node& node) {
  if (!node.is_view()) return false;
  const Shape& from = graph[node.inputs[0]].sizes;
  return same(product(from), product(node.sizes)) &&
         same(sym::flatten(node.as<Reindex>()->source.index, from),
              sym::flatten(sym::axes_of(node.sizes), node.sizes));
}

Shape distinct_sizes(const Graph& graph, Value value) {
  const Node& node = graph[value];
  if (node.is<Fill>()) return Shape(node.sizes.size(), 1);
  Shape distinct = node.sizes;
  if (!node.is_view()) return distinct;
  const sym::Index axes = sym::axes_of(node.sizes);
  for (size_t d = 0; d < axes.size(); ++d) {
    const auto moves = [&](const Sym& position) { return sym::depends_on(position, axes[d]); };
    if (!axes[d].is_constant() && std::ranges::none_of(node.as<Reindex>()->source.index, moves))
      distinct[d] = 1;
  }
  return distinct;
}

std::vector<const Region*> regions_of(const Host& host) {
  if (const auto* branch = std::get_if<Branch>(&host.action)) return branch->regions();
  if (const auto* loop = std::get_if<Loop>(&host.action)) return loop->regions();
  return {};
}

std::vector<bool> live_nodes(const Graph& graph) {
  std::vector<bool> live(graph.size());
  for (const Output& output : graph.outputs) live[output.value] = true;
  for (Value value = graph.size(); value-- > 0;) {
    const auto* host = graph[value].as<Host>();
    if (host != nullptr && (!host->defines.empty() || host->results.empty())) live[value] = true;
    if (!live[value]) continue;
    for (const Value input : graph[value].inputs) live[input] = true;
  }
  return live;
}

Graph rewrite(const Graph& graph, const std::function<Value(Graph&, Node)>& replace) {
  const std::vector<bool> live = live_nodes(graph);
  Graph result;
  std::vector<Value> replacement(graph.size());
  for (Value value = 0; value < graph.size(); ++value) {
    if (!live[value]) continue;
    Node node = graph[value];
    for (Value& input : node.inputs) input = replacement[input];
    result.origin = node.origin;
    replacement[value] = replace(result, std::move(node));
  }
  result.outputs = graph.outputs;
  for (Output& output : result.outputs) output.value = replacement[output.value];
  result.assertions = graph.assertions;
  return result;
}

}  // namespace wick::ir
