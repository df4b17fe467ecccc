// Fuses as much as the partition allows, learns from the result which nodes to store after all, and
// tries again. It settles within a few rounds.
#include <algorithm>
#include <set>
#include <utility>

#include "wick/compiler/fuse/loop_shaping.h"
#include "wick/compiler/fuse/lowering.h"
#include "wick/compiler/fuse/partition.h"
#include "wick/compiler/fuse/recomputation.h"
#include "wick/compiler/passes.h"
#include "wick/sym/node.h"

namespace wick::compiler {
namespace {

using ir::Node;
using ir::Value;
using runtime::Array;
using runtime::ArrayId;

// With its sizes, a kernel of this many fits the 1024 bytes of arguments that OpenCL promises.
constexpr size_t most_arrays = 48;

Sym dense_offset(const Shape& sizes, const ir::DimOrder& order) {
  return sym::linearize(sym::axes_of(sizes), ir::dense_strides(sizes, order));
}

bool satisfies(const Sym& offset, const ir::Stage& stage, const Shape& sizes) {
  if (stage.need == ir::Stage::Need::Dense) return same(offset, dense_offset(sizes, stage.order));
  if (sizes.empty() || sizes[stage.order.back()].is(1)) return true;
  const std::optional<Sym> stride =
      sym::stride_along(offset, sym::axes_of(sizes)[stage.order.back()]);
  return stride && (stage.need == ir::Stage::Need::Strided || stride->is(1));
}

/// One attempt at a draft.
class Round {
 public:
  Round(const ir::Graph& graph, const Options& options)
      : graph_(graph), options_(options), placements_(graph.size()), wanted_(graph.size()) {}

  void run(const std::vector<bool>& live, const Partition& partition) {
    for (Value value = graph_.size(); value-- > 0;) {
      const auto* stage = graph_[value].as<ir::Stage>();
      if (live[value] && stage != nullptr && stage->need != ir::Stage::Need::Strided)
        wanted_[graph_[value].inputs[0]] = stage->order;
    }
    for (Value value = 0; value < graph_.size(); ++value) {
      if (const auto* host = graph_[value].as<ir::Host>())
        std::ranges::copy(host->defines, std::back_inserter(unknown_));
    }
    for (Value value = 0; value < graph_.size(); ++value) {
      if (!live[value] || !partition.stored[value] || !graph_[value].is<ir::Concat>()) continue;
      for (const Value part : graph_[value].inputs) joined_in_.emplace(part, value);
    }
    assertions_ = graph_.assertions;
    add_assertions();
    for (Value value = 0; value < graph_.size(); ++value) {
      if (!live[value] || !partition.stored[value]) continue;
      if (partition.composite[value] >= 0) {
        store_composite(value, partition.composite[value]);
      } else {
        std::visit([&](const auto& primitive) { store(value, primitive); },
                   graph_[value].primitive);
      }
    }
    deliver_outputs();
  }

  Draft draft;
  /// Nodes to store in the next round. If there are any, the draft is not valid.
  std::vector<Value> costly;

 private:
  struct Joined {
    Placement placement;
    ir::DimOrder order;
  };

  ArrayId add_array(Array array) {
    draft.plan.arrays.push_back(std::move(array));
    return static_cast<ArrayId>(draft.plan.arrays.size()) - 1;
  }

  Placement allocate(DType dtype, const Shape& sizes, const ir::DimOrder& order) {
    return {add_array({.dtype = dtype, .count = product(sizes)}), dense_offset(sizes, order)};
  }

  /// Whether the steps so far have defined all its symbols.
  bool is_known(const Sym& expression) const {
    return std::ranges::none_of(sym::symbols_of(expression), [&](const Sym& symbol) {
      return std::ranges::any_of(unknown_, [&](const Sym& other) { return same(symbol, other); });
    });
  }

  /// Each assertion runs as soon as it can, since the code after it may rely on it.
  void add_assertions() {
    std::erase_if(assertions_, [&](const sym::Assertion& assertion) {
      if (!is_known(assertion.condition.as_int())) return false;
      draft.add({assertion});
      return true;
    });
  }

  /// Starts a kernel over all elements of a node.
  Lowering lower(Value value) const {
    Lowering lowering = begin(graph_[value].dtype);
    Operand& result = lowering.fusion.result;
    result.axes = lowering.new_axes(graph_[value].sizes);
    result.term = lowering.element(value, result.axes);
    return lowering;
  }

  Lowering begin(DType dtype) const {
    Lowering lowering(graph_, placements_);
    lowering.fusion.arrays = {dtype};
    return lowering;
  }

  ir::DimOrder order_for(Value value, const Fusion& fusion) const {
    return wanted_[value] ? *wanted_[value]
                          : order_of_reads(fusion.terms, fusion.result.term, fusion.result.axes);
  }

  std::string name_of(Lowering& lowering, Value root) const {
    lowering.nodes.push_back(root);
    std::ranges::sort(lowering.nodes);
    std::vector<std::string> origins;
    for (const Value node : lowering.nodes) {
      const std::string& origin = graph_[node].origin;
      if (!origin.empty() && std::ranges::count(origins, origin) == 0) origins.push_back(origin);
    }
    return join(origins, " + ");
  }

  /// These nodes, and all the further cuts of their chains, each of which would take a round.
  std::set<Value> untangle(const std::vector<Value>& nodes) const {
    std::set<Value> cuts(nodes.begin(), nodes.end());
    for (auto cut = cuts.end(); cut != cuts.begin();) {
      const std::vector<Value> earlier = lower(*--cut).tangled;
      cuts.insert(earlier.begin(), earlier.end());
    }
    return cuts;
  }

  /// Ends a kernel that stores at `offset`, with its loops in `order`.
  void launch(Lowering lowering, Value root, ArrayId array, const Sym& offset,
              const ir::DimOrder& order) {
    Fusion& fusion = lowering.fusion;
    fusion.offset = offset;
    if (!fusion.composite) {
      const sym::Index axes = std::exchange(fusion.result.axes, {});
      for (const int64_t d : order) {
        if (!axes[d].is_constant() && !(fusion.scanned && same(axes[d], *fusion.scanned)))
          fusion.result.axes.push_back(axes[d]);
      }
      fusion = split_loops(std::move(fusion));
    }
    std::ranges::copy(untangle(lowering.tangled), std::back_inserter(lowering.refused));
    const std::vector<Value> found =
        lowering.refused.empty() ? costly_nodes(fusion, graph_) : lowering.refused;
    std::ranges::copy_if(found, std::back_inserter(costly),
                         [&](Value node) { return node != root; });
    runtime::Step step{runtime::Launch{}, name_of(lowering, root), {array}, 1};
    if (lowering.reads.size() > most_arrays) {
      const Value middle = lowering.nodes[(lowering.nodes.size() - 1) / 2];
      if (middle != root) costly.push_back(middle);
    }
    step.arrays.insert(step.arrays.end(), lowering.reads.begin(), lowering.reads.end());
    draft.add(std::move(step), std::move(fusion));
  }

  /// Stores what the lowering computes as the node `value`, in a new array.
  void store_dense(Value value, Lowering lowering, const ir::DimOrder& order) {
    const Placement placement = allocate(graph_[value].dtype, graph_[value].sizes, order);
    const Sym offset = sym::at(placement.offset, lowering.fusion.result.axes);
    launch(std::move(lowering), value, placement.array, offset, order);
    placements_[value] = placement;
  }

  template <class Computed>
  void store(Value value, const Computed&) {
    Lowering lowering = lower(value);
    const ir::DimOrder order = order_for(value, lowering.fusion);
    store_dense(value, std::move(lowering), order);
  }

  void store(Value value, const ir::Input& input) {
    placements_[value] = {input_array(input.slot, graph_[value]),
                          sym::axes_of(graph_[value].sizes)[0]};
    if (!input.constant) return;
    Array& array = draft.plan.arrays[placements_[value]->array];
    array.kind = Array::Kind::Constant;
    array.constant = options_.constants.at(input.slot);
  }

  ArrayId input_array(int64_t slot, const Node& node) {
    const auto found = inputs_.find(slot);
    if (found != inputs_.end()) return found->second;
    return inputs_[slot] = add_array({Array::Kind::Input, node.dtype, product(node.sizes), slot});
  }

  void store(Value value, const ir::Stage& stage) {
    const Node& node = graph_[value];
    Lowering lowering = lower(node.inputs[0]);
    const Term& term = lowering.fusion.value();
    if (const auto* load = term.as<Term::Load>(); load != nullptr && term.operands.empty()) {
      sym::Index by_dimension = sym::axes_of(node.sizes);
      std::erase_if(by_dimension, [](const Sym& axis) { return axis.is_constant(); });
      const Sym offset = sym::at(load->offset, by_dimension);
      if (satisfies(offset, stage, node.sizes)) {
        placements_[value] = {lowering.reads[load->array - 1], offset};
        return;
      }
    }
    store_dense(value, std::move(lowering), stage.order);
  }

  void store(Value value, const ir::Concat& concat) {
    const Node& node = graph_[value];
    const Value largest = *std::ranges::max_element(
        node.inputs, {}, [&](Value part) { return sym::estimate(graph_[part].sizes[concat.dim]); });
    const Joined& whole = joined(value, order_for(value, lower(largest).fusion));
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<Placement>& part = placements_[node.inputs[i]];
      const Placement place = place_of_part(value, i);
      if (part && part->array == place.array && same(part->offset, place.offset)) continue;
      Lowering lowering = lower(node.inputs[i]);
      const Sym offset = sym::at(place.offset, lowering.fusion.result.axes);
      launch(std::move(lowering), value, place.array, offset, whole.order);
    }
    placements_[value] = whole.placement;
  }

  /// A concatenation's array, which its first part to be computed allocates.
  const Joined& joined(Value concat, const ir::DimOrder& order) {
    const auto [entry, is_new] = joined_.try_emplace(concat);
    if (is_new)
      entry->second = {allocate(graph_[concat].dtype, graph_[concat].sizes, order), order};
    return entry->second;
  }

  Placement place_of_part(Value concat, size_t part) const {
    const Node& node = graph_[concat];
    const int64_t dim = node.as<ir::Concat>()->dim;
    sym::Index index = sym::axes_of(graph_[node.inputs[part]].sizes);
    for (const Value before : std::span(node.inputs).first(part))
      index[dim] += graph_[before].sizes[dim];
    const Placement& whole = joined_.at(concat).placement;
    return {whole.array, sym::at(whole.offset, index)};
  }

  /// Where a composite's result goes: into a concatenation that it is part of, if that lies in the
  /// order that the composite writes.
  Placement place_result(Value value, const ir::DimOrder& order) {
    if (const auto found = joined_in_.find(value); found != joined_in_.end()) {
      const Value concat = found->second;
      const std::vector<Value>& parts = graph_[concat].inputs;
      if (wanted_[concat].value_or(order) == order && is_known(product(graph_[concat].sizes)) &&
          joined(concat, order).order == order)
        return place_of_part(concat, std::ranges::find(parts, value) - parts.begin());
    }
    return allocate(graph_[value].dtype, graph_[value].sizes, order);
  }

  void store(Value value, const ir::Scan& scan) {
    Lowering lowering = lower(graph_[value].inputs[0]);
    Fusion& fusion = lowering.fusion;
    if (const Sym& axis = fusion.result.axes[scan.dim]; !axis.is_constant()) {
      fusion.scanned = axis;
      fusion.combiner = scan.combiner;
    }
    const ir::DimOrder order = order_for(value, fusion);
    store_dense(value, std::move(lowering), order);
  }

  /// A copy of the base, which `elide_copies` may remove, and then the updates in place.
  void store(Value value, const ir::Scatter& scatter) {
    const Node& node = graph_[value];
    Lowering base = lower(node.inputs[0]);
    const bool is_copy = base.fusion.value().as<Term::Load>() != nullptr;
    const ArrayId source = is_copy ? base.reads[0] : -1;
    const ir::DimOrder order =
        order_of_reads(base.fusion.terms, base.fusion.result.term, base.fusion.result.axes);
    store_dense(value, std::move(base), order);

    Lowering updates = lower(node.inputs[1]);
    Fusion& fusion = updates.fusion;
    auto [target, operands] =
        updates.locate(scatter.target, std::span(node.inputs).subspan(2), fusion.result.axes, true);
    fusion.ordered = !operands.empty() || scatter.combiner;
    fusion.combiner = scatter.combiner;
    const auto is_one_variable = [](const Sym& x) {
      return x.is_constant() || sym::is(x, sym::Kind::Index);
    };
    fusion.separable = fusion.ordered && std::ranges::all_of(target, is_one_variable);
    if (!operands.empty()) {
      operands.insert(operands.begin(), fusion.result.term);
      fusion.result.term = fusion.terms.add({Term::Checked{}, operands, node.dtype});
    }
    // Updates that read the base are set aside first, so that the base need not be.
    for (const Value input : std::span(node.inputs).subspan(1)) {
      if (!placements_[input] && std::ranges::count(lower(input).reads, source) > 0)
        costly.push_back(input);
    }
    const ir::DimOrder loops = ir::row_major(fusion.result.axes.size());
    launch(std::move(updates), value, placements_[value]->array,
           sym::at(placements_[value]->offset, target), loops);
  }

  void store(Value value, const ir::Host& host) {
    const Node& node = graph_[value];
    runtime::HostStep action{.function = host.function, .runs_plans = host.control.index() != 0};
    runtime::Step step{.name = node.origin.empty() ? host.name : node.origin,
                       .written = host.results.size()};
    for (const ir::Type& type : host.results) {
      step.arrays.push_back(add_array({.dtype = type.dtype, .count = product(type.sizes)}));
      action.sizes.push_back(type.sizes);
    }
    results_[value] = step.arrays;
    for (const Value input : node.inputs) {
      step.arrays.push_back(placements_[input]->array);
      action.sizes.push_back(graph_[input].sizes);
    }
    step.action = std::move(action);
    draft.add(std::move(step));
    for (const Sym& symbol : host.defines)
      std::erase_if(unknown_, [&](const Sym& other) { return same(symbol, other); });
    add_assertions();
  }

  void store(Value value, const ir::Result& result) {
    const Node& node = graph_[value];
    placements_[value] = {results_[node.inputs[0]][result.position],
                          dense_offset(node.sizes, ir::row_major(node.sizes.size()))};
  }

  /// A composite with the pointwise nodes that follow it, up to `end`.
  void store_composite(Value end, Value composite) {
    const Node& node = graph_[composite];
    const Shape& sizes = graph_[end].sizes;
    Lowering lowering = begin(graph_[end].dtype);
    Fusion& fusion = lowering.fusion;
    fusion.composite = *node.as<ir::Composite>();
    fusion.result.axes = lowering.new_axes(node.sizes);
    for (const Value input : node.inputs) {
      const sym::Index axes = lowering.new_axes(graph_[input].sizes);
      fusion.operands.push_back({lowering.element(input, axes), axes});
    }
    const bool reshaped = !same(sizes, node.sizes);
    const sym::Index index =
        reshaped ? sym::unflatten(sym::flatten(fusion.result.axes, node.sizes), sizes)
                 : fusion.result.axes;
    fusion.result.term = lowering.element(end, index);
    const Placement placement =
        place_result(end, reshaped ? ir::row_major(sizes.size()) : fusion.claim().order);
    launch(std::move(lowering), end, placement.array, sym::at(placement.offset, index), {});
    placements_[end] = placement;
  }

  void copy(const Placement& from, ArrayId to, Value value, const ir::DimOrder& order) {
    placements_[value] = from;
    Lowering lowering = lower(value);
    const Sym offset = sym::at(from.offset, lowering.fusion.result.axes);
    launch(std::move(lowering), value, to, offset, order);
  }

  /// Copies each output to its place. New values of inputs go last, and by way of a temporary,
  /// since other outputs may be made of the old ones. `elide_copies` removes nearly all of this.
  void deliver_outputs() {
    std::vector<Placement> computed;
    for (const ir::Output& output : graph_.outputs) computed.push_back(*placements_[output.value]);
    for (size_t i = 0; i < computed.size(); ++i) {
      const ir::Output& output = graph_.outputs[i];
      Array array{.dtype = graph_[output.value].dtype,
                  .count = product(graph_[output.value].sizes)};
      if (output.slot && draft.plan.arrays[computed[i].array].kind != Array::Kind::Input) continue;
      if (!output.slot)
        std::tie(array.kind, array.position) =
            std::pair(Array::Kind::Output, draft.plan.output_count++);
      const ArrayId destination = add_array(array);
      copy(computed[i], destination, output.value, output.order);
      computed[i].array = destination;
    }
    for (size_t i = 0; i < computed.size(); ++i) {
      const ir::Output& output = graph_.outputs[i];
      if (output.slot)
        copy(computed[i], input_array(*output.slot, graph_[output.value]), output.value,
             output.order);
    }
  }

  const ir::Graph& graph_;
  const Options& options_;
  std::vector<std::optional<Placement>> placements_;
  /// The memory order that a node's user asks for.
  std::vector<std::optional<ir::DimOrder>> wanted_;
  /// For a part of a stored concatenation, the first such.
  std::map<Value, Value> joined_in_;
  std::map<Value, Joined> joined_;
  std::map<int64_t, ArrayId> inputs_;
  std::map<Value, std::vector<ArrayId>> results_;
  std::vector<sym::Assertion> assertions_;
  /// The symbols that a host step has yet to define.
  std::vector<Sym> unknown_;
};

}  // namespace

Draft fuse(const ir::Graph& graph, const Options& options) {
  const std::vector<bool> live = ir::live_nodes(graph);
  std::vector<bool> forced(graph.size());
  while (true) {
    Round round(graph, options);
    round.run(live, partition(graph, live, forced, !options.generic_kernels));
    if (round.costly.empty()) {
      for (std::optional<Fusion>& fusion : round.draft.fusions) {
        if (fusion && !fusion->composite) fusion = merge_loops(std::move(*fusion));
      }
      return std::move(round.draft);
    }
    invariant(std::ranges::any_of(round.costly, [&](Value node) { return !forced[node]; }),
              "fusion makes progress");
    for (const Value node : round.costly) forced[node] = true;
  }
}

}  // namespace wick::compiler
