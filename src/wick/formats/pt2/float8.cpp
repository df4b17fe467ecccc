#include "wick/formats/pt2/float8.h"

#include <algorithm>
#include <array>
#include <utility>

#include "wick/formats/containers/dtype_names.h"
#include "wick/formats/pt2/operands.h"

namespace wick::formats {
namespace {

/// How an operator meets float8.
enum class Role : uint8_t {
  None,
  /// It moves elements or looks at sizes, and so works on the bits.
  Moves,
  /// It converts from or to float8. float32, which holds each such number, takes that place.
  Converts,
  /// wick's definition takes the dtype by name, and gives bits.
  TakesName,
};

// Without their overloads.
// clang-format off
constexpr auto moving = std::to_array<std::string_view>({
    "aten._assert_tensor_metadata", "aten._unsafe_view", "aten.alias", "aten.cat", "aten.chunk",
    "aten.clone", "aten.contiguous", "aten.detach", "aten.detach_", "aten.embedding", "aten.expand",
    "aten.flatten", "aten.gather", "aten.index", "aten.index_select", "aten.lift_fresh_copy",
    "aten.narrow", "aten.numpy_T", "aten.permute", "aten.reshape", "aten.select", "aten.slice",
    "aten.split", "aten.split_with_sizes", "aten.squeeze", "aten.stack", "aten.sym_size", "aten.t",
    "aten.transpose", "aten.unbind", "aten.unflatten", "aten.unsqueeze", "aten.view",
    "export.access_subclass_inner_tensor"});
constexpr auto converting = std::to_array<std::string_view>({
    "aten._to_copy", "aten.to", "aten.type_as", "quantized_decomposed.convert_element_type",
    "quantized_decomposed.dequantize_per_channel", "quantized_decomposed.dequantize_per_tensor",
    "quantized_decomposed.quantize_per_channel", "quantized_decomposed.quantize_per_tensor",
    "torchao.dequantize_affine", "torchao.dequantize_affine_float8_non_decomposed"});
constexpr auto taking_name = std::to_array<std::string_view>({
    "torchao.choose_scale_float8", "torchao.quantize_affine_float8_non_decomposed"});
// clang-format on

Role role_of(const Node& node) {
  const std::string_view name = std::string_view(node.target).substr(0, node.target.rfind('.'));
  const auto is_subgraph = [](const auto& input) {
    return std::holds_alternative<Operand::Subgraph>(input.second.value);
  };
  // A subgraph is lowered by itself.
  if (std::ranges::count(moving, name) > 0 || std::ranges::any_of(node.inputs, is_subgraph))
    return Role::Moves;
  if (std::ranges::count(converting, name) > 0) return Role::Converts;
  return std::ranges::count(taking_name, name) > 0 ? Role::TakesName : Role::None;
}

constexpr std::string_view dtype_prefix = "dtype ";

/// Gives a node what it can take for a float8 dtype.
void replace_dtype(Operand& operand, Role role) {
  const auto* missing = std::get_if<Operand::Unsupported>(&operand.value);
  if (missing == nullptr || !missing->what.starts_with(dtype_prefix)) return;
  const std::string dtype = missing->what.substr(dtype_prefix.size());
  if (!is_float8(dtype)) return;
  if (role == Role::Moves) operand = {Argument(DType::UInt8)};
  if (role == Role::Converts) operand = {Argument(DType::Float32)};
  if (role == Role::TakesName) operand = {Argument(dtype)};
}

/// The name of a tensor's values in float32.
Operand widened(const std::string& name) { return named(name + ".float32"); }

Node decoding(const std::string& name, const std::string& dtype) {
  return {"wick.decode_float8.default",
          {{"bits", named(name)}, {"format", {Argument(dtype)}}},
          {widened(name)}};
}

Node encoding(const std::string& name, const std::string& dtype) {
  return {"wick.encode_float8.default",
          {{"input", widened(name)}, {"format", {Argument(dtype)}}},
          {named(name)}};
}

void add_lowered(Node node, const Float8Tensors& tensors, std::vector<Node>& nodes) {
  const Role role = role_of(node);
  const auto lower_input = [&](Operand& operand) {
    replace_dtype(operand, role);
    const auto found = tensors.find(name_in(operand));
    if (found == tensors.end() || role == Role::Moves) return;
    const auto& [name, dtype] = *found;
    if (role == Role::None) {
      operand = {Operand::Unsupported{fmt::format("{} on {}", node.target, dtype)}};
    } else {
      nodes.push_back(decoding(name, dtype));
      operand = widened(name);
    }
  };
  for (auto& [parameter, operand] : node.inputs) for_each_leaf(operand, lower_input);

  const bool converts = role == Role::Converts && node.outputs.size() == 1;
  const auto result = converts ? tensors.find(name_in(node.outputs[0])) : tensors.end();
  if (result != tensors.end()) node.outputs[0] = widened(result->first);
  nodes.push_back(std::move(node));
  if (result != tensors.end()) nodes.push_back(encoding(result->first, result->second));
}

}  // namespace

Operand missing_dtype(std::string_view name) {
  return {Operand::Unsupported{fmt::format("{}{}", dtype_prefix, name)}};
}

void lower_float8(Graph& graph, const Float8Tensors& tensors) {
  for (Node& node : std::exchange(graph.nodes, {}))
    add_lowered(std::move(node), tensors, graph.nodes);
}

}  // namespace wick::formats
