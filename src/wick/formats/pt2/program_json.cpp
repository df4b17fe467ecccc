#include "wick/formats/pt2/program_json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "wick/base/error.h"
#include "wick/base/limits.h"
#include "wick/formats/containers/dtype_names.h"
#include "wick/formats/pt2/float8.h"
#include "wick/formats/pt2/operands.h"

namespace wick::formats {
namespace {

// The schema's enumerations, by their codes.
using Code = std::pair<int64_t, std::string_view>;
constexpr auto dtype_codes = std::to_array<Code>({
    {1, "uint8"},
    {2, "int8"},
    {3, "int16"},
    {4, "int32"},
    {5, "int64"},
    {6, "float16"},
    {7, "float32"},
    {8, "float64"},
    {9, "complex32"},
    {10, "complex64"},
    {11, "complex128"},
    {12, "bool"},
    {13, "bfloat16"},
    {28, "uint16"},
    {29, "float8_e4m3fn"},
    {30, "float8_e5m2"},
    {31, "float8_e4m3fnuz"},
    {32, "float8_e5m2fnuz"},
    {33, "float8_e8m0fnu"},
    {34, "uint32"},
    {35, "uint64"},
});
constexpr auto layout_codes = std::to_array<Code>({
    {1, "sparse_coo"},
    {2, "sparse_csr"},
    {3, "sparse_csc"},
    {4, "sparse_bsr"},
    {5, "sparse_bsc"},
    {6, "mkldnn"},
    {7, "strided"},
});
constexpr auto memory_format_codes = std::to_array<Code>({
    {1, "contiguous_format"},
    {2, "channels_last"},
    {3, "channels_last_3d"},
    {4, "preserve_format"},
});

std::string decode(std::span<const Code> codes, const Json& code) {
  const auto found = std::ranges::find(codes, code.integer(), &Code::first);
  return found == codes.end() ? fmt::format("code {}", code.integer()) : std::string(found->second);
}

std::string dtype_name(const Json& description) {
  return decode(dtype_codes, description["dtype"]);
}

const Json::Array& at_most(int64_t most, const Json& list, std::string_view what) {
  check(std::ssize(list.array()) <= most, "expected at most {} {}, but got {}", most, what,
        list.array().size());
  return list.array();
}

Graph parse_graph(const Json& graph);
Operand parse_operand(std::string_view tag, const Json& value);

Operand parse_operand(const Json& operand) {
  const auto& [tag, value] = operand.tagged();
  return parse_operand(tag, value);
}

Operand::List parse_operands(const Json& operands) {
  Operand::List list;
  list.reserve(at_most(limits::list_items, operands, "inputs or outputs").size());
  for (const Json& operand : operands.array()) list.push_back(parse_operand(operand));
  return list;
}

/// The tag of a list's items: "as_int" for "as_ints", and "as_ints" for "as_int_lists".
std::string item_tag(std::string_view tag) {
  if (tag == "as_nested_tensors") return "as_tensors";
  if (tag.ends_with("_lists")) return std::string(tag.substr(0, tag.rfind('_'))) + 's';
  return std::string(tag.substr(0, tag.size() - 1));
}

std::string parse_target(const Json& target) {
  constexpr std::string_view registry = "torch.ops.";
  return target.string().substr(target.string().starts_with(registry) ? registry.size() : 0);
}

Operand parse_dtype_operand(const Json& code) {
  const std::string name = decode(dtype_codes, code);
  if (const std::optional<DType> dtype = parse_dtype(name)) return {Argument(*dtype)};
  return missing_dtype(name);
}

std::optional<Operand::Wide> as_wide(const Json& integer) {
  if (integer.is<uint64_t>()) return Operand::Wide{integer.real(), integer.unsigned_integer()};
  if (integer.is<double>() && std::abs(integer.real()) >= 0x1p63)
    return Operand::Wide{integer.real()};
  return std::nullopt;
}

Operand parse_integer(const Json& integer) {
  if (const std::optional<Operand::Wide> wide = as_wide(integer)) return {*wide};
  return {Argument(integer.integer())};
}

/// As a list of pairs, which is how an `Argument` holds a map.
Operand parse_dict(const Json& dict) {
  Operand::List pairs;
  for (const auto& [key, value] : dict.object())
    pairs.push_back({Operand::List{{Argument(key)}, parse_operand(value)}});
  return {std::move(pairs)};
}

Operand parse_operand(std::string_view tag, const Json& value) {
  if (value.is<Json::Array>()) {
    const std::string each = item_tag(tag);
    Operand::List list;
    for (const Json& item : at_most(limits::list_items, value, "items in a list"))
      list.push_back(parse_operand(each, item));
    return {std::move(list)};
  }
  if (tag == "as_tensor") return {Operand::Named{value["name"].string()}};
  if (tag == "as_name") return {Operand::Named{value.string()}};
  if (tag.starts_with("as_sym_") || tag == "as_optional_tensor") return parse_operand(value);
  if (tag == "as_none") return {};
  if (tag == "as_bool") return {Argument(value.boolean())};
  if (tag == "as_int") return parse_integer(value);
  if (tag == "as_float") return {Argument(value.real())};
  if (tag == "as_complex") {
    return {Argument(std::complex(value["real"].real(), value["imag"].real()))};
  }
  if (tag == "as_string") return {Argument(value.string())};
  if (tag == "as_string_to_argument") return parse_dict(value);
  if (tag == "as_scalar_type") return parse_dtype_operand(value);
  if (tag == "as_layout") return {Argument(decode(layout_codes, value))};
  if (tag == "as_memory_format") return {Argument(decode(memory_format_codes, value))};
  if (tag == "as_device") {  // Whichever device the export ran on stands for the model's own.
    return {Argument(value["type"].string() == "meta" ? Device::Meta : Device::Cpu)};
  }
  if (tag == "as_operator") return {Operand::Target{parse_target(value)}};
  if (tag == "as_graph") return {std::make_shared<const Graph>(parse_graph(value["graph"]))};
  return {Operand::Unsupported{fmt::format("argument type {}", tag)}};
}

Node parse_node(const Json& node) {
  Node result{.target = parse_target(node["target"]), .outputs = parse_operands(node["outputs"])};
  result.inputs.reserve(at_most(limits::list_items, node["inputs"], "arguments").size());
  for (const Json& input : node["inputs"].array()) {
    result.inputs.emplace_back(input["name"].string(), parse_operand(input["arg"]));
  }
  return result;
}

std::optional<int64_t> example_of(const Json& extent) {
  const auto& [tag, value] = extent.tagged();
  if (tag == "as_int") return value.integer();
  const Json* hint = value.find("hint");
  return hint == nullptr ? std::nullopt : std::optional((*hint)["as_int"].integer());
}

std::vector<int64_t> in_sequence(size_t rank) {
  std::vector<int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// Nothing if a stride repeats elements, or depends on data.
std::optional<std::vector<int64_t>> parse_order(const Json& description) {
  const Json::Array& sizes = description["sizes"].array();
  limits::check_rank(std::ssize(sizes));
  const Json::Array& strides = description["strides"].array();
  check(sizes.size() == strides.size(), "has {} sizes and {} strides", sizes.size(),
        strides.size());
  // Of two dimensions with one stride, the inner has size 1.
  std::vector<std::tuple<int64_t, bool, int64_t>> keys;
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    const int64_t stride = example_of(strides[dim]).value_or(0);
    if (stride == 0) return std::nullopt;
    keys.emplace_back(stride, example_of(sizes[dim]) != 1, -dim);
  }
  std::vector<int64_t> order = in_sequence(keys.size());
  std::ranges::sort(order, std::greater(), [&](int64_t dim) { return keys[dim]; });
  return order;
}

std::optional<std::vector<int64_t>> parse_example_sizes(const Json& description) {
  std::vector<int64_t> sizes;
  for (const Json& size : description["sizes"].array()) {
    const std::optional<int64_t> example = example_of(size);
    if (!example) return std::nullopt;
    sizes.push_back(*example);
  }
  return sizes;
}

Graph parse_graph(const Json& graph) {
  Graph result{.inputs = parse_operands(graph["inputs"]),
               .outputs = parse_operands(graph["outputs"])};
  for (const Json& node : at_most(limits::graph_nodes, graph["nodes"], "nodes"))
    result.nodes.push_back(parse_node(node));
  Float8Tensors float8;
  for (const auto& [name, description] : graph["tensor_values"].object()) {
    const std::string exported = dtype_name(description);
    if (is_float8(exported)) float8.emplace(name, exported);
    if (const auto dtype = held_dtype(exported)) {
      result.tensors.emplace(name, within(name, [&, &json = description] {
                               return Recorded{*dtype, parse_order(json),
                                               parse_example_sizes(json)};
                             }));
    }
  }
  lower_float8(result, float8);
  return result;
}

Extent parse_extent(const Json& extent) {
  const auto& [tag, value] = extent.tagged();
  return {tag == "as_int" ? std::to_string(value.integer()) : value["expr_str"].string(),
          example_of(extent)};
}

/// A caller's tensor has a dtype of wick's own.
DType input_dtype(const Json& description) {
  const std::string name = dtype_name(description);
  check<UnsupportedError>(!is_float8(name), "the dtype {} is supported only inside a model", name);
  return weight_dtype(description);
}

UserInput parse_user_input(const Json& graph, size_t position, const std::string& name) {
  if (const Json* integer = graph["sym_int_values"].find(name)) {
    return {.position = position, .is_integer = true, .sizes = {parse_extent(*integer)}};
  }
  const Json* description = graph["tensor_values"].find(name);
  if (description == nullptr) fail<UnsupportedError>("only tensors and integers can be dynamic");
  UserInput input{.position = position, .dtype = input_dtype(*description)};
  for (const Json& size : (*description)["sizes"].array()) {
    input.sizes.push_back(parse_extent(size));
    const int64_t example = input.sizes.back().example.value_or(0);
    check(example >= 0, "the size {} is negative", example);
  }
  input.order = parse_order(*description).value_or(in_sequence(input.sizes.size()));
  return input;
}

/// The graph's inputs, by the names that mutations use for them.
struct Positions {
  std::unordered_map<std::string, size_t> of_weights;
  std::unordered_map<std::string, size_t> of_user_inputs;
};

Positions parse_input_specs(const Json& module, Program& program, const OnFault& on_fault) {
  const Json::Array& specs = module["signature"]["input_specs"].array();
  check(specs.size() == program.graph.inputs.size(),
        "the graph has {} inputs, but its signature has {}", program.graph.inputs.size(),
        specs.size());
  Positions positions;
  for (size_t i = 0; i < specs.size(); ++i) {
    const auto& [role, spec] = specs[i].tagged();
    if (role == "parameter" || role == "buffer" || role == "tensor_constant") {
      const std::string& name = spec[role + "_name"].string();
      program.weights.push_back({i, name, role == "parameter"});
      positions.of_weights.emplace(name, i);
    } else if (role == "user_input" || role == "constant_input") {
      program.argument_leaves.push_back(i);
      Operand& input = program.graph.inputs[i];
      // The graph has its own copies of a fixed value; this one is only compared with a call's.
      if (const auto* wide = std::get_if<Operand::Wide>(&input.value))
        input = {Argument(wide->nearest)};
      const auto* named = std::get_if<Operand::Named>(&input.value);
      if (named == nullptr) continue;
      const auto parse = [&] { return parse_user_input(module["graph"], i, named->name); };
      attempt(on_fault, [&] {
        program.user_inputs.push_back(within(fmt::format("input '{}'", named->name), parse));
      });
      positions.of_user_inputs.emplace(named->name, i);
    } else if (role != "token") {  // That only orders side effects, and has no value.
      program.graph.inputs[i] = {Operand::Unsupported{"input kind " + role}};
    }
  }
  return positions;
}

/// A caller would take the bits for numbers.
void refuse_float8(const Json& graph, Operand& result) {
  const Json* description = graph["tensor_values"].find(name_in(result));
  if (description != nullptr && is_float8(dtype_name(*description)))
    result = {Operand::Unsupported{"a result of dtype " + dtype_name(*description)}};
}

void parse_output_specs(const Json& module, const Positions& positions, Program& program) {
  const Json::Array& specs = module["signature"]["output_specs"].array();
  check(specs.size() == program.graph.outputs.size(),
        "the graph has {} outputs, but its signature has {}", program.graph.outputs.size(),
        specs.size());
  constexpr std::string_view mutation = "mutation";
  for (size_t i = 0; i < specs.size(); ++i) {
    const auto& [role, spec] = specs[i].tagged();
    if (role == "user_output" || role == "loss_output") {
      program.result_leaves.push_back(i);
      refuse_float8(module["graph"], program.graph.outputs[i]);
    } else if (role.ends_with(mutation)) {
      const std::string& name = spec[role.substr(0, role.rfind(mutation)) + "name"].string();
      const auto& inputs =
          role == "user_input_mutation" ? positions.of_user_inputs : positions.of_weights;
      check(inputs.contains(name), "the graph mutates '{}', which is not among its inputs", name);
      program.mutations.push_back({i, inputs.at(name)});
    } else if (role != "token") {
      program.graph.outputs[i] = {Operand::Unsupported{"output kind " + role}};
    }
  }
}

Tree parse_tree(const Json& node, const Json* named_tuples) {
  const Json* type = node.find("type");
  if (type == nullptr) return {};
  Tree tree{.type = type->string(), .is_named_tuple = type->string() == "collections.namedtuple"};
  for (const Json& child : node["children_spec"].array()) {
    tree.children.push_back(parse_tree(child, named_tuples));
  }
  if (tree.is_named_tuple) {
    tree.type = node["context"].string();
    const Json* fields = named_tuples == nullptr ? nullptr : named_tuples->find(tree.type);
    if (fields == nullptr) return tree;
    for (const Json& name : (*fields)["field_names"].array()) tree.fields.push_back(name.string());
  } else if (const Json* context = node.find("context")) {
    tree.context = *context;
  }
  return tree;
}

void parse_call(const Json& module, Program& program) {
  const Json::Array& calls = module["module_call_graph"].array();
  check(!calls.empty(), "the program's own call is not described");
  const Json& signature = calls[0]["signature"];
  const auto tree = [&](std::string_view field) {
    const Json spec = Json::parse(signature[field].string());
    check(spec.array().size() == 2, "expected a version and a tree in '{}'", field);
    return parse_tree(spec.array()[1], module.find("treespec_namedtuple_fields"));
  };
  program.arguments = tree("in_spec");
  program.result = tree("out_spec");
  if (const Json* names = signature.find("forward_arg_names")) {
    for (const Json& name : names->array()) program.argument_names.push_back(name.string());
  }
}

/// A bound past int64 is as good as none.
int64_t parse_bound(const Json& bound) {
  const std::optional<Operand::Wide> wide = as_wide(bound);
  if (!wide) return bound.integer();
  return wide->nearest < 0 ? sym::Range().min : sym::Range().max;
}

void parse_conditions(const Json& document, Program& program) {
  for (const auto& [expression, bounds] : document["range_constraints"].object()) {
    sym::Range range;
    if (const Json* min = bounds.find("min_val")) range.min = parse_bound(*min);
    if (const Json* max = bounds.find("max_val")) range.max = parse_bound(*max);
    program.ranges.emplace_back(expression, range);
  }
  if (const Json* guards = document.find("guards_code")) {
    for (const Json& guard : guards->array()) program.guards.push_back(guard.string());
  }
}

/// A newer schema is refused only for what wick lacks of it. In an older one, the same fields may
/// have other meanings.
void check_age(const Json& document) {
  constexpr int64_t oldest = 8;
  const Json* version = document.find("schema_version");
  if (version == nullptr) return;
  const int64_t major = (version->is<Json::Object>() ? (*version)["major"] : *version).integer();
  check<UnsupportedError>(major >= oldest,
                          "the archive is too old: expected schema version {} or later, which "
                          "PyTorch writes from 2.6 on, but got {}. Export the model again with a "
                          "newer PyTorch",
                          oldest, major);
}

}  // namespace

DType weight_dtype(const Json& description) {
  const std::string layout = decode(layout_codes, description["layout"]);
  check<UnsupportedError>(layout == "strided", "the layout {} is not supported", layout);
  const std::string name = dtype_name(description);
  if (const std::optional<DType> dtype = held_dtype(name)) return *dtype;
  fail<UnsupportedError>("the dtype {} is not supported", name);
}

Program parse_program(const Json& document, const OnFault& on_fault) {
  check_age(document);
  const Json& module = document["graph_module"];
  Program program{.graph = parse_graph(module["graph"])};
  parse_output_specs(module, parse_input_specs(module, program, on_fault), program);
  parse_call(module, program);
  parse_conditions(document, program);
  return program;
}

}  // namespace wick::formats
