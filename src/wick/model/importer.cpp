#include "wick/model/importer.h"

#include <unordered_map>
#include <utility>

#include "wick/base/error.h"
#include "wick/base/excerpt.h"
#include "wick/base/limits.h"
#include "wick/base/progress.h"
#include "wick/formats/pt2/arithmetic.h"
#include "wick/model/autocast.h"
#include "wick/model/batching.h"
#include "wick/model/higher_order.h"
#include "wick/model/vmap_role.h"
#include "wick/model/wide_integers.h"
#include "wick/ops/conversion.h"
#include "wick/ops/views.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/recorder.h"

namespace wick::model {
namespace {

using formats::Graph;
using formats::Node;
using formats::Operand;
using Nodes = std::span<const Node>;

/// From a `Begin` up to its `End`.
Nodes vmap_extent(Nodes from_begin) {
  int depth = 0;
  for (size_t i = 0; i < from_begin.size(); ++i) {
    const Vmap role = vmap_role(from_begin[i]);
    if (role == Vmap::Begin) ++depth;
    if (role == Vmap::End && --depth == 0) return from_begin.first(i + 1);
  }
  fail("a vmap has no end");
}

void collect_leaves(const Operand::List& operands, std::vector<const Operand*>& leaves) {
  for (const Operand& operand : operands) {
    if (const auto* list = std::get_if<Operand::List>(&operand.value)) {
      collect_leaves(*list, leaves);
    } else {
      leaves.push_back(&operand);
    }
  }
}

/// The name of the node's first result; empty if it has none.
std::string name_of(const Node& node) {
  std::vector<const Operand*> outputs;
  collect_leaves(node.outputs, outputs);
  const auto* named = outputs.empty() ? nullptr : std::get_if<Operand::Named>(&outputs[0]->value);
  return named == nullptr ? "" : named->name;
}

/// Whether no result of the node shares memory with anything else.
bool makes_new_tensors(const Node& node) {
  const Operator* overload = find_operator(node.target);
  if (overload == nullptr) return is_control_flow(node.target);
  return overload->schema().returns.find("Tensor(") == std::string::npos && !overload->has(View);
}

/// One run of one graph. A subgraph has names of its own, and so gets another frame.
class Frame {
 public:
  Frame(const Graph& graph, Autocast autocast, const Recovery* recovery)
      : graph_(graph), autocast_(autocast), recovery_(recovery) {}

  Argument::List run(const Argument::List& inputs, size_t copyable = 0) {
    bind(graph_.inputs, inputs, copyable);
    const std::vector<Copy> copies = std::exchange(copies_, {});
    play(graph_.nodes, nullptr);
    // The body of a `map` may write to its rows.
    for (const auto& [source, copy, value] : copies) {
      if (Recorder::current().contents_of(copy).value != value) prim::write(source, copy);
    }
    return evaluate(graph_.outputs);
  }

 private:
  /// A tensor that was laid out anew, and what the copy held then.
  struct Copy {
    Tensor source;
    Tensor copy;
    ir::Value value;
  };

  /// One step of a vmap.
  struct Batch {
    Sym position;
    std::vector<const Node*> outputs;
  };

  void play(Nodes nodes, Batch* batch) {
    const Stage stage("tracing", std::ssize(nodes));
    for (; !nodes.empty(); stage.advance()) {
      const Node& node = nodes.front();
      try {
        nodes = nodes.subspan(play_first(nodes, batch));
      } catch (Error& error) {
        if (recovery_ != nullptr) {
          bind(node.outputs, (*recovery_)(graph_, node, error), SIZE_MAX);
          nodes = nodes.subspan(1);
          continue;
        }
        const std::string name = name_of(node);
        error.add_context(fmt::format("node {}", name.empty() ? node.target : name));
        throw;
      }
    }
  }

  /// Returns how many nodes that took.
  size_t play_first(Nodes nodes, Batch* batch) {
    const Node& node = nodes.front();
    const Vmap role = vmap_role(node);
    if (role == Vmap::Begin) return play_vmap(vmap_extent(nodes));
    if (role == Vmap::None) {
      const Argument result = call(node);
      if (!node.outputs.empty()) bind(node.outputs, result, makes_new_tensors(node) ? SIZE_MAX : 0);
    } else if (role != Vmap::Prepare) {
      check(batch != nullptr, "expected to be inside a vmap");
      if (role == Vmap::Output) {
        batch->outputs.push_back(&node);
      } else {  // (tensor, dimension, level)
        const Tensor rows = movedim(input<Tensor>(node, 0), {input<int64_t>(node, 1)}, {0});
        bind(node.outputs, row_at(rows, batch->position));
      }
    }
    return 1;
  }

  size_t play_vmap(Nodes nodes) {
    Batch batch;
    const auto body = [&](const Sym& position) {
      batch = {position, {}};
      if (input<std::string>(nodes.front(), 1) == "same") Recorder::current().counters.pop_back();
      play(nodes.subspan(1, nodes.size() - 2), &batch);
      Tensors results;
      for (const Node* output : batch.outputs) results.push_back(input<Tensor>(*output, 0));
      return results;
    };
    const Tensors stacked = map_in_batch(input<Sym>(nodes.front(), 0), body);
    for (size_t i = 0; i < stacked.size(); ++i) {
      const Node& output = *batch.outputs[i];  // (tensor, level, size, dimension)
      bind(output.outputs, movedim(stacked[i], {0}, {input<int64_t>(output, 3)}));
    }
    return nodes.size();
  }

  Argument call(const Node& node) const {
    if (const Operator* overload = find_operator(node.target)) return call(*overload, node);
    if (const HigherOrderOperator function = find_higher_order(node.target))
      return function(sort_arguments(node));
    return calculate(node);
  }

  Scalar calculate(const Node& node) const {
    std::vector<Scalar> operands;
    std::vector<std::pair<size_t, Operand::Wide>> wide_ones;
    for (const auto& [name, operand] : node.inputs) {
      if (const auto* wide = std::get_if<Operand::Wide>(&operand.value)) {
        wide_ones.emplace_back(operands.size(), *wide);
        operands.emplace_back();
        continue;
      }
      for (const Argument& leaf : leaves_of(evaluate(operand)))
        operands.push_back(leaf.to<Scalar>());
    }
    for (const auto& [position, wide] : wide_ones)
      operands[position] = wide_operand(wide, node.target, operands);
    return formats::calculate(node.target, operands);
  }

  Argument call(const Operator& overload, const Node& node) const {
    Keywords arguments;
    arguments.reserve(node.inputs.size());
    for (const auto& [name, operand] : node.inputs) {
      const bool is_wide = std::holds_alternative<Operand::Wide>(operand.value);
      arguments.emplace_back(name, is_wide ? Argument() : evaluate(operand));
    }
    // What such an integer becomes depends on the other arguments.
    for (size_t i = 0; i < arguments.size(); ++i) {
      const auto* wide = std::get_if<Operand::Wide>(&node.inputs[i].second.value);
      if (wide == nullptr) continue;
      auto& [name, argument] = arguments[i];
      argument = wide_argument(*wide, overload.schema(), name, arguments, recorded_dtype(node));
    }
    if (!autocast_.is_used()) return overload({}, arguments);
    return autocast_.call(overload, std::move(arguments), recorded_dtype(node));
  }

  /// Of the node's first result, during the export.
  std::optional<DType> recorded_dtype(const Node& node) const {
    const auto found = graph_.tensors.find(name_of(node));
    return found == graph_.tensors.end() ? std::nullopt : std::optional(found->second.dtype);
  }

  HigherOrderCall sort_arguments(const Node& node) const {
    // (device, dtype, enabled, cache, body, operands...)
    const Autocast autocast =
        node.target == autocast_region
            ? autocast_.inside(input<std::string>(node, 0), input<std::optional<DType>>(node, 1),
                               input<bool>(node, 2))
            : autocast_;
    HigherOrderCall call;
    for (const auto& [name, operand] : node.inputs) {
      if (const auto* subgraph = std::get_if<Operand::Subgraph>(&operand.value)) {
        const auto play = [graph = *subgraph, autocast, recovery = recovery_](
                              const Argument::List& inputs, size_t copyable) {
          return leaves_of(Frame(*graph, autocast, recovery).run(inputs, copyable));
        };
        call.subgraphs.push_back({play, (*subgraph)->inputs.size()});
      } else if (const auto* target = std::get_if<Operand::Target>(&operand.value)) {
        call.wrapped = find_operator(target->name);
      } else if (name.empty()) {
        call.positional.push_back(evaluate(operand));
      } else {
        call.keywords.emplace_back(name, evaluate(operand));
      }
    }
    return call;
  }

  template <class T>
  T input(const Node& node, size_t position) const {
    check(position < node.inputs.size(), "expected more than {} arguments", node.inputs.size());
    return evaluate(node.inputs[position].second).template to<T>();
  }

  /// Gives the values their names. Archives differ in how they group results, so only leaves count.
  /// The first `copyable` share memory with nothing.
  void bind(const Operand::List& operands, const Argument& values, size_t copyable = 0) {
    std::vector<const Operand*> names;
    collect_leaves(operands, names);
    Argument::List leaves = leaves_of(values);
    check(names.size() == leaves.size(), "the archive expects {} values, but there are {}",
          names.size(), leaves.size());
    for (size_t i = 0; i < names.size(); ++i) {
      if (const auto* tensor = leaves[i].get_if<Tensor>(); tensor != nullptr && tensor->defined())
        limits::check_rank(tensor->dim());
      if (const auto* named = std::get_if<Operand::Named>(&names[i]->value)) {
        values_.insert_or_assign(
            named->name, i < copyable ? in_recorded_order(named->name, leaves[i]) : leaves[i]);
      }
    }
  }

  /// The graph's views rely on the layouts of the export, which may have run on another device.
  /// Inside a trace a change of order costs nothing.
  Argument in_recorded_order(const std::string& name, const Argument& value) {
    const auto* tensor = value.get_if<Tensor>();
    const auto recorded = graph_.tensors.find(name);
    if (tensor == nullptr || !tensor->defined() || recorded == graph_.tensors.end()) return value;
    const std::optional<DimOrder>& order = recorded->second.order;
    if (!order || std::ssize(*order) != tensor->dim() || is_dense(*tensor, *order)) return value;
    const Tensor copy = prim::with_order(*tensor, *order);
    copies_.push_back({*tensor, copy, Recorder::current().contents_of(copy).value});
    return copy;
  }

  Argument::List evaluate(const Operand::List& operands) const {
    Argument::List values;
    values.reserve(operands.size());
    for (const Operand& operand : operands) values.push_back(evaluate(operand));
    return values;
  }

  Argument evaluate(const Operand& operand) const {
    if (const auto* literal = std::get_if<Argument>(&operand.value)) {
      // The export's device stands for the model's own.
      const auto* device = literal->get_if<Device>();
      return device != nullptr && *device == Device::Cpu ? Recorder::current().device : *literal;
    }
    if (const auto* list = std::get_if<Operand::List>(&operand.value)) return evaluate(*list);
    if (const auto* wide = std::get_if<Operand::Wide>(&operand.value)) refuse_wide(*wide);
    const auto* named = std::get_if<Operand::Named>(&operand.value);
    if (named == nullptr)
      fail<UnsupportedError>("expected a value, but got a graph or an operator");
    const auto found = values_.find(named->name);
    check(found != values_.end(), "'{}' is used before it is defined", named->name);
    return found->second;
  }

  const Graph& graph_;
  Autocast autocast_;
  const Recovery* recovery_;
  std::vector<Copy> copies_;
  /// The names point into the graph.
  std::unordered_map<std::string_view, Argument> values_;
};

/// A decomposed graph returns the new values of its inputs, and leaves storing them to its caller.
void store_mutations(const formats::Program& program, const Argument::List& inputs,
                     const Argument::List& outputs) {
  std::vector<Tensor> values;  // Copied first, since one may be a view of another's destination.
  values.reserve(program.mutations.size());
  for (const formats::Mutation& mutation : program.mutations) {
    values.push_back(clone(outputs[mutation.output].to<Tensor>()));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    copy_(inputs[program.mutations[i].input].to<Tensor>(), values[i]);
  }
}

}  // namespace

void survey(const Graph& graph, const Argument::List& inputs, const Recovery& recovery) {
  Frame(graph, Autocast(graph), &recovery).run(inputs);
}

Argument::List replay(const formats::Program& program, const Argument::List& inputs) {
  const Argument::List outputs = with_brief_errors(
      [&] { return Frame(program.graph, Autocast(program.graph), nullptr).run(inputs); });
  store_mutations(program, inputs, outputs);
  Argument::List leaves;
  leaves.reserve(program.result_leaves.size());
  for (const size_t output : program.result_leaves) leaves.push_back(outputs[output]);
  return leaves;
}

}  // namespace wick::model
