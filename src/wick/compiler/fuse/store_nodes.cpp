// The steps that store each kind of node.
#include <algorithm>

#include "wick/base/overloaded.h"
#include "wick/compiler/fuse/drafter.h"
#include "wick/compiler/fuse/loop_shaping.h"
#include "wick/compiler/fuse/pending_symbols.h"

namespace wick::compiler {
namespace {

using ir::Node;
using ir::Value;
using runtime::Array;
using runtime::ArrayId;

bool satisfies(const Sym& offset, const ir::Stage& stage, const Shape& sizes) {
  if (stage.need == ir::Stage::Need::Dense) return same(offset, dense_offset(sizes, stage.order));
  if (sizes.empty() || sizes[stage.order.back()].is(1)) return true;
  const std::optional<Sym> stride =
      sym::stride_along(offset, sym::axes_of(sizes)[stage.order.back()]);
  return stride && (stage.need == ir::Stage::Need::Strided || stride->is(1));
}

runtime::Region compiled(const ir::Region& region) { return {region.plan, region.captures}; }

runtime::Branch compiled(const ir::Branch& branch) {
  return {branch.condition, compiled(branch.if_true), compiled(branch.if_false), branch.sizes};
}

runtime::Loop compiled(const ir::Loop& loop) {
  if (const auto* condition = std::get_if<ir::Region>(&loop.extent))
    return {loop.carried, compiled(loop.body), loop.counter, compiled(*condition)};
  return {loop.carried, compiled(loop.body), loop.counter, std::get<Sym>(loop.extent)};
}

class Stores {
 public:
  Stores(Drafter& drafter, const std::vector<Buffer>& constants)
      : drafter_(drafter),
        graph_(drafter.graph),
        placements_(drafter.placements),
        constants_(constants),
        symbols_(drafter.graph, drafter.draft) {}

  /// `composite` is as the partition has it.
  void add(Value value, Value composite) {
    if (composite >= 0) return store_composite(value, composite);
    std::visit([&](const auto& primitive) { store(value, primitive); }, graph_[value].primitive);
  }

 private:
  ir::DimOrder order_for(Value value, const Fusion& fusion) const {
    const std::optional<ir::DimOrder>& wanted = placements_.wanted_order(value);
    return wanted ? *wanted : order_of_reads(fusion.terms, fusion.result.term, fusion.result.axes);
  }

  /// Stores what the lowering computes as the node `value`, in a new array.
  void store_dense(Value value, Lowering lowering, const ir::DimOrder& order) {
    const Placement placement = placements_.allocate(value, order);
    drafter_.launch(std::move(lowering), value, placement, order);
    placements_[value] = placement;
  }

  template <class Computed>
  void store(Value value, const Computed&) {
    Lowering lowering = drafter_.lower(value);
    const ir::DimOrder order = order_for(value, lowering.fusion);
    store_dense(value, std::move(lowering), order);
  }

  void store(Value value, const ir::Input& input) {
    placements_[value] = {placements_.input_array(input.slot, graph_[value]),
                          sym::axes_of(graph_[value].sizes)[0]};
    if (!input.constant) return;
    Array& array = drafter_.draft.plan.arrays[placements_[value]->array];
    array.kind = Array::Kind::Constant;
    array.constant = constants_.at(input.slot);
  }

  void store(Value value, const ir::Stage& stage) {
    const Node& node = graph_[value];
    Lowering lowering = drafter_.lower(node.inputs[0]);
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
    const Placements::Joined& whole =
        placements_.join(value, order_for(value, drafter_.lower(largest).fusion));
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<Placement>& part = placements_[node.inputs[i]];
      const Placement place = placements_.place_of_part(value, i);
      if (part && part->array == place.array && same(part->offset, place.offset)) continue;
      drafter_.launch(drafter_.lower(node.inputs[i]), value, place, whole.order);
    }
    placements_[value] = whole.placement;
  }

  void store(Value value, const ir::Scan& scan) {
    Lowering lowering = drafter_.lower(graph_[value].inputs[0]);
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
    Lowering base = drafter_.lower(node.inputs[0]);
    const bool is_copy = base.fusion.value().as<Term::Load>() != nullptr;
    const ArrayId source = is_copy ? base.reads[0] : -1;
    const ir::DimOrder order =
        order_of_reads(base.fusion.terms, base.fusion.result.term, base.fusion.result.axes);
    store_dense(value, std::move(base), order);

    Lowering updates = drafter_.lower(node.inputs[1]);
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
      if (!placements_[input] && std::ranges::count(drafter_.lower(input).reads, source) > 0)
        drafter_.costly.push_back(input);
    }
    const ir::DimOrder loops = ir::row_major(fusion.result.axes.size());
    drafter_.launch(std::move(updates), value, placements_[value]->array,
                    sym::at(placements_[value]->offset, target), loops);
  }

  void store(Value value, const ir::Host& host) {
    const Node& node = graph_[value];
    runtime::Step step{.name = node.origin, .written = host.results.size()};
    std::vector<Shape> sizes;
    for (const ir::Type& type : host.results) {
      step.arrays.push_back(
          placements_.add_array({.dtype = type.dtype, .count = product(type.sizes)}));
      sizes.push_back(type.sizes);
    }
    results_[value] = step.arrays;
    for (const Value input : node.inputs) {
      step.arrays.push_back(placements_[input]->array);
      sizes.push_back(graph_[input].sizes);
    }
    const Overloaded by_kind{
        [&](const runtime::HostFunction& function) {
          step.action = runtime::HostStep{function, sizes, &runtime::find_routine(function.name)};
          return function.name.c_str();
        },
        [&](const ir::Branch& branch) { return step.action = compiled(branch), "branch"; },
        [&](const ir::Loop& loop) { return step.action = compiled(loop), "loop"; }};
    const char* const kind = std::visit(by_kind, host.action);
    if (step.name.empty()) step.name = kind;
    drafter_.draft.add(std::move(step));
    symbols_.define(host.defines);
  }

  void store(Value value, const ir::Result& result) {
    const Node& node = graph_[value];
    placements_[value] = {results_[node.inputs[0]][result.position],
                          dense_offset(node.sizes, ir::row_major(node.sizes.size()))};
  }

  /// Where a composite's result goes: into a concatenation that it is part of, if that lies in the
  /// order that the composite writes.
  Placement place_result(Value value, const ir::DimOrder& order) {
    const std::optional<Value> concat = placements_.joined_in(value);
    if (!concat || placements_.wanted_order(*concat).value_or(order) != order ||
        !symbols_.is_known(product(graph_[*concat].sizes)) ||
        placements_.join(*concat, order).order != order)
      return placements_.allocate(value, order);
    const std::vector<Value>& parts = graph_[*concat].inputs;
    return placements_.place_of_part(*concat, std::ranges::find(parts, value) - parts.begin());
  }

  /// A composite with the pointwise nodes that follow it, up to `end`.
  void store_composite(Value end, Value composite) {
    const Node& node = graph_[composite];
    const Shape& sizes = graph_[end].sizes;
    Lowering lowering = drafter_.begin(graph_[end].dtype);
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
    drafter_.launch(std::move(lowering), end, placement.array, sym::at(placement.offset, index),
                    {});
    placements_[end] = placement;
  }

  Drafter& drafter_;
  const ir::Graph& graph_;
  Placements& placements_;
  const std::vector<Buffer>& constants_;
  PendingSymbols symbols_;
  /// The arrays that each host step writes.
  std::map<Value, std::vector<ArrayId>> results_;
};

}  // namespace

void store_nodes(Drafter& drafter, const std::vector<bool>& live, const Partition& partition,
                 const std::vector<Buffer>& constants) {
  Stores stores(drafter, constants);
  for (Value value = 0; value < drafter.graph.size(); ++value) {
    if (live[value] && partition.stored[value]) stores.add(value, partition.composite[value]);
  }
}

}  // namespace wick::compiler
