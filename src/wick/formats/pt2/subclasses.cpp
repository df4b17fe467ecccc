#include "wick/formats/pt2/subclasses.h"

#include <algorithm>
#include <utility>

#include "wick/base/limits.h"
#include "wick/formats/pt2/operands.h"

namespace wick::formats {
namespace {

struct Wrapped {
  Weight weight;
  Wrapper wrapper;
  int depth;
};

const Operand& argument(const Node& node, std::string_view name) {
  const auto found =
      std::ranges::find(node.inputs, name, &decltype(node.inputs)::value_type::first);
  check(found != node.inputs.end(), "{}: the argument {} is missing", node.target, name);
  return found->second;
}

Argument::List integers_of(const Wrapper& wrapper, std::string_view attribute) {
  const Pickled* list = wrapper.find(attribute);
  const auto is_integer = [](const Pickled* item) { return item->kind == Pickled::Kind::Integer; };
  check(list != nullptr && std::ranges::all_of(list->items, is_integer),
        "expected its {} to be a list of integers", attribute);
  limits::check_rank(std::ssize(list->items));
  Argument::List integers;
  for (const Pickled* item : list->items) integers.emplace_back(item->integer);
  return integers;
}

bool is_table(const Graph& graph, const std::string& name);

/// Whether the node only looks up rows in the argument at this position.
bool is_table(const Node& node, size_t position) {
  if (node.target == "aten.embedding.default") return node.inputs[position].first == "weight";
  if (!node.target.starts_with("higher_order.wrap_with_")) return false;
  // (settings..., body, operands...)
  for (size_t at = 0; at < position; ++at) {
    const auto* body = std::get_if<Operand::Subgraph>(&node.inputs[at].second.value);
    const size_t input = position - at - 1;
    if (body != nullptr && input < (*body)->inputs.size())
      return is_table(**body, name_in((*body)->inputs[input]));
  }
  return false;
}

bool is_table(const Graph& graph, const std::string& name) {
  const auto mentions = [&](const Operand& operand) {
    bool found = false;
    for_each_leaf(operand, [&](const Operand& leaf) { found |= name_in(leaf) == name; });
    return found;
  };
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (mentions(node.inputs[i].second) && !is_table(node, i)) return false;
    }
  }
  return std::ranges::none_of(graph.outputs, mentions);
}

class Unwrapper {
 public:
  Unwrapper(Program& program, SavedTensors& saved) : program_(program), saved_(saved) {}

  void run() {
    Graph& graph = program_.graph;
    for (Weight& weight : std::exchange(program_.weights, {})) add_weight(std::move(weight), 0);
    if (wrapped_.empty()) return;
    for (Node& node : std::exchange(graph.nodes, {})) add_node(std::move(node));
    for (Operand& output : graph.outputs) refuse_wrapped(output, "a result of");
  }

 private:
  const Wrapped* find(const Operand& operand) const {
    const auto found = wrapped_.find(name_in(operand));
    return found == wrapped_.end() ? nullptr : &found->second;
  }

  template <class Work>
  static auto within_weight(const Weight& weight, const Work& work) {
    return within(fmt::format("weight '{}'", weight.name), work);
  }

  void add_weight(Weight weight, int depth) {
    const auto wrapper = within_weight(weight, [&] { return saved_.wrapper(weight.name); });
    if (!wrapper) return program_.weights.push_back(std::move(weight));
    check(depth < limits::subclass_depth,
          "weight '{}': expected at most {} nested tensor subclasses", weight.name,
          limits::subclass_depth);
    const std::string input = name_in(program_.graph.inputs[weight.position]);
    check(!input.empty(), "weight '{}': expected a tensor among the graph's inputs", weight.name);
    wrapped_.insert_or_assign(input, Wrapped{std::move(weight), *wrapper, depth});
  }

  /// Makes an inner tensor an input of the graph.
  void add_inner(const Wrapped& outer, const std::string& attribute, const Operand& input) {
    const Weight& weight = outer.weight;
    std::string name =
        within_weight(weight, [&] { return saved_.add_inner(weight.name, attribute); });
    Operand::List& inputs = program_.graph.inputs;
    inputs.push_back(input);
    add_weight({inputs.size() - 1, std::move(name), weight.is_parameter}, outer.depth + 1);
  }

  void add_node(Node node) {
    if (node.target == "export.access_subclass_inner_tensor.default" && node.outputs.size() == 1) {
      const Wrapped* outer = find(argument(node, "src_subclass_tensor"));
      const auto* attribute = std::get_if<Argument>(&argument(node, "attr").value);
      if (outer != nullptr && attribute != nullptr)
        return add_inner(*outer, attribute->to<std::string>(), node.outputs[0]);
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Operand& operand = node.inputs[i].second;
      const Wrapped* whole = find(operand);
      // Export takes torchao's other layers apart, but leaves this one's embedding to the subclass.
      if (whole != nullptr && whole->wrapper.module.starts_with("torchao.") &&
          whole->wrapper.name == "Int8Tensor" && is_table(node, i)) {
        operand = add_dequantized(*whole, name_in(operand));
      }
      refuse_wrapped(operand, node.target + " on");
    }
    program_.graph.nodes.push_back(std::move(node));
  }

  /// The real values of an `Int8Tensor`.
  Operand add_dequantized(const Wrapped& whole, const std::string& name) {
    const auto inner = [&](const std::string& attribute) {
      Operand input = named(name + "." + attribute);
      add_inner(whole, attribute, input);
      return input;
    };
    const Argument block =
        within_weight(whole.weight, [&] { return integers_of(whole.wrapper, "block_size"); });
    const Pickled* zero_point = whole.wrapper.find("zero_point");
    const bool has_zero_point = zero_point != nullptr && zero_point->kind != Pickled::Kind::None;
    const auto recorded = program_.graph.tensors.find(name);
    check(recorded != program_.graph.tensors.end(), "the dtype of '{}' is not recorded", name);
    Operand result = named(name + ".dequantized");
    program_.graph.nodes.push_back(
        {"torchao.dequantize_affine.default",
         {{"input", inner("qdata")},
          {"block_size", {block}},
          {"scale", inner("scale")},
          {"zero_point", has_zero_point ? inner("zero_point") : Operand()},
          {"input_dtype", {Argument(DType::Int8)}},
          {"output_dtype", {Argument(recorded->second.dtype)}}},
         {result}});
    return result;
  }

  void refuse_wrapped(Operand& operand, std::string_view use) const {
    for_each_leaf(operand, [&](Operand& leaf) {
      if (const Wrapped* whole = find(leaf)) {
        leaf = {Operand::Unsupported{fmt::format("{} the tensor subclass {}.{}", use,
                                                 whole->wrapper.module, whole->wrapper.name)}};
      }
    });
  }

  Program& program_;
  SavedTensors& saved_;
  /// By their names in the graph.
  std::unordered_map<std::string, Wrapped> wrapped_;
};

}  // namespace

void unwrap_subclasses(Program& program, SavedTensors& saved) { Unwrapper(program, saved).run(); }

}  // namespace wick::formats
