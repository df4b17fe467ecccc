#include "wick/model/obstacles.h"

#include <algorithm>
#include <map>
#include <set>

#include "wick/base/excerpt.h"
#include "wick/formats/pt2/operands.h"
#include "wick/formats/pt2/pt2.h"
#include "wick/model/importer.h"
#include "wick/model/missing.h"
#include "wick/ops/creation.h"
#include "wick/tensor/trace.h"

namespace wick::model {
namespace {

using formats::Graph;
using formats::Node;
using formats::Operand;

constexpr size_t longest_message = 700;

/// Traces a program with zeros in the place of whatever cannot be had.
class Survey {
 public:
  explicit Survey(const formats::Program& program) {
    const Graph& graph = program.graph;
    Trace trace;
    Argument::List inputs(graph.inputs.size());
    for (const formats::Weight& weight : program.weights) {
      if (!weight.tensor.defined()) continue;
      trace.constant(weight.tensor);
      inputs[weight.position] = weight.tensor;
    }
    for (const formats::UserInput& input : program.user_inputs) {
      if (const auto example = input.is_integer ? input.sizes[0].example : std::nullopt)
        inputs[input.position] = *example;
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].is_none()) inputs[i] = stand_in(graph, graph.inputs[i]);
    }
    const Recovery recovery = std::bind_front(&Survey::recover, this);
    // What is wrong with the graph's outputs is in the list of what is missing.
    formats::attempt([](const Error&) {}, [&] { survey(graph, inputs, recovery); });
  }

  /// A line for each message, however many nodes got it.
  std::vector<std::string> refusals() const {
    std::vector<std::string> lines;
    for (const auto& [message, nodes] : refused_) {
      const size_t others = nodes.size() - 1;
      lines.push_back(fmt::format("node {}{}: {}", excerpt(*nodes.begin()),
                                  others > 0 ? fmt::format(" and {} more", others) : "", message));
    }
    return lines;
  }

 private:
  /// None where the archive does not tell enough.
  Argument stand_in(const Graph& graph, const Operand& operand) {
    const std::string name = formats::name_in(operand);
    const auto found = graph.tensors.find(name);
    const auto sizes = found != graph.tensors.end() ? found->second.sizes : std::nullopt;
    if (sizes) return zeros(Shape(sizes->begin(), sizes->end()), found->second.dtype);
    unknown_.emplace(&graph, name);
    return {};
  }

  /// Whether the node's failure is only the echo of another.
  bool lacks_something(const Graph& graph, const Node& node) const {
    bool lacks = !is_supported(node);
    for (const auto& [parameter, operand] : node.inputs) {
      formats::for_each_leaf(operand, [&](const Operand& leaf) {
        const std::string name = formats::name_in(leaf);
        const auto* target = std::get_if<Operand::Target>(&leaf.value);
        lacks = lacks || std::holds_alternative<Operand::Unsupported>(leaf.value) ||
                (target != nullptr && !is_supported({.target = target->name})) ||
                (!name.empty() && unknown_.contains({&graph, name}));
      });
    }
    return lacks;
  }

  Argument::List recover(const Graph& graph, const Node& node, const Error& error) {
    Argument::List results;
    std::string name;
    for (const Operand& output : node.outputs) {
      formats::for_each_leaf(output, [&](const Operand& leaf) {
        if (name.empty()) name = formats::name_in(leaf);
        results.push_back(stand_in(graph, leaf));
      });
    }
    if (!lacks_something(graph, node))
      refused_[excerpt(error.what(), longest_message)].insert(name.empty() ? node.target : name);
    return results;
  }

  std::set<std::pair<const Graph*, std::string>> unknown_;
  /// The nodes' names, by the message.
  std::map<std::string, std::set<std::string>> refused_;
};

}  // namespace

std::vector<std::string> find_obstacles(const Buffer& archive, const std::string& program) {
  std::vector<std::string> obstacles;
  const formats::OnFault note = [&](const Error& error) {
    obstacles.push_back(excerpt(error.what(), longest_message));
  };
  formats::attempt(note, [&] {
    const formats::Program parsed = formats::parse_pt2(archive, program, note);
    for (const std::string& missing : list_missing(parsed.graph))
      obstacles.push_back("wick lacks " + missing);
    std::ranges::copy(Survey(parsed).refusals(), std::back_inserter(obstacles));
  });
  return obstacles;
}

}  // namespace wick::model
