#include "wick/model/importer.h"

#include <map>
#include <unordered_map>

#include "wick/base/error.h"
#include "wick/base/overloaded.h"
#include "wick/formats/arithmetic.h"
#include "wick/model/autocast.h"
#include "wick/tensor/operator.h"

namespace wick::model {
namespace {

using formats::Graph;
using formats::Node;
using formats::Operand;

constexpr std::string_view autocast_region = "higher_order.wrap_with_autocast";

/// A region runs its body once, on the operands at the end of its arguments.
bool is_region(std::string_view target) {
  return target == autocast_region || target == "higher_order.wrap_with_set_grad_enabled" ||
         target == "higher_order.invoke_subgraph";
}

/// How many nodes need each thing that wick lacks.
using Missing = std::map<std::string, int>;

void find_missing(const Graph& graph, Missing& missing);

void find_missing(const Operand& operand, Missing& missing) {
  std::visit(Overloaded{
                 [&](const Operand::Unsupported& unsupported) { ++missing[unsupported.what]; },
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
    const bool supported = find_operator(node.target) != nullptr ||
                           formats::is_arithmetic(node.target) || is_region(node.target);
    if (!supported) ++missing[node.target];
    for (const auto& [name, operand] : node.inputs) find_missing(operand, missing);
  }
  for (const Operand& output : graph.outputs) find_missing(output, missing);
}

void collect_leaves(const Argument& argument, Argument::List& leaves) {
  if (const auto* list = argument.get_if<Argument::List>()) {
    for (const Argument& item : *list) collect_leaves(item, leaves);
  } else {
    leaves.push_back(argument);
  }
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

/// One run of one graph. A subgraph has names of its own, and so gets another frame.
class Frame {
 public:
  Frame(const Graph& graph, bool autocast) : graph_(graph), autocast_(autocast) {}

  Argument::List run(const Argument::List& inputs) {
    bind(graph_.inputs, inputs);
    for (const Node& node : graph_.nodes) {
      try {
        const Argument result = call(node);
        if (!node.outputs.empty()) bind(node.outputs, result);
      } catch (Error& error) {
        const std::string name = name_of(node);
        error.add_context(fmt::format("node {}", name.empty() ? node.target : name));
        throw;
      }
    }
    return evaluate(graph_.outputs);
  }

 private:
  Argument call(const Node& node) const {
    if (const Operator* overload = find_operator(node.target)) return call(*overload, node);
    if (is_region(node.target)) return run_region(node);
    std::vector<Scalar> operands;
    for (const auto& [name, operand] : node.inputs) {
      operands.push_back(evaluate(operand).to<Scalar>());
    }
    return formats::calculate(node.target, operands);
  }

  Argument call(const Operator& overload, const Node& node) const {
    Keywords arguments;
    arguments.reserve(node.inputs.size());
    for (const auto& [name, operand] : node.inputs) arguments.emplace_back(name, evaluate(operand));
    if (autocast_) {
      const auto recorded = graph_.dtypes.find(name_of(node));
      if (recorded != graph_.dtypes.end()) apply_autocast(overload, recorded->second, arguments);
    }
    return overload({}, arguments);
  }

  Argument run_region(const Node& node) const {
    const Graph* body = nullptr;
    Argument::List arguments;
    for (const auto& [name, operand] : node.inputs) {
      if (const auto* graph = std::get_if<Operand::Subgraph>(&operand.value)) {
        body = graph->get();
      } else {
        collect_leaves(evaluate(operand), arguments);
      }
    }
    if (body == nullptr || arguments.size() < body->inputs.size()) {
      fail("{} lacks its body or an operand", node.target);
    }
    // (device, dtype, enabled, cache, body, operands...)
    const bool enables_autocast =
        node.target == autocast_region && arguments.size() > 2 && arguments[2].to<bool>();
    arguments.erase(arguments.begin(), arguments.end() - std::ssize(body->inputs));
    return Frame(*body, autocast_ || enables_autocast).run(arguments);
  }

  /// Gives the values their names. Archives differ in how they group results, so only leaves count.
  void bind(const Operand::List& operands, const Argument& values) {
    std::vector<const Operand*> names;
    Argument::List leaves;
    collect_leaves(operands, names);
    collect_leaves(values, leaves);
    check(names.size() == leaves.size(), "the archive expects {} values, but there are {}",
          names.size(), leaves.size());
    for (size_t i = 0; i < names.size(); ++i) {
      if (const auto* named = std::get_if<Operand::Named>(&names[i]->value)) {
        values_.insert_or_assign(named->name, std::move(leaves[i]));
      }
    }
  }

  Argument::List evaluate(const Operand::List& operands) const {
    Argument::List values;
    values.reserve(operands.size());
    for (const Operand& operand : operands) values.push_back(evaluate(operand));
    return values;
  }

  Argument evaluate(const Operand& operand) const {
    if (const auto* literal = std::get_if<Argument>(&operand.value)) return *literal;
    if (const auto* list = std::get_if<Operand::List>(&operand.value)) return evaluate(*list);
    const auto* named = std::get_if<Operand::Named>(&operand.value);
    if (named == nullptr) fail<UnsupportedError>("only a region can take a subgraph");
    const auto found = values_.find(named->name);
    check(found != values_.end(), "'{}' is used before it is defined", named->name);
    return found->second;
  }

  const Graph& graph_;
  bool autocast_;
  /// The names point into the graph.
  std::unordered_map<std::string_view, Argument> values_;
};

}  // namespace

void check_supported(const Graph& graph) {
  Missing missing;
  find_missing(graph, missing);
  if (missing.empty()) return;
  std::string lines;
  for (const auto& [what, count] : missing) {
    lines += fmt::format("\n    {} ({} {})", what, count, count == 1 ? "use" : "uses");
  }
  fail<UnsupportedError>("the model needs what wick does not support:{}", lines);
}

Argument::List replay(const Graph& graph, const Argument::List& inputs) {
  return Frame(graph, false).run(inputs);
}

}  // namespace wick::model
