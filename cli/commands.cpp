#include "cli/commands.h"

#include "cli/display.h"
#include "cli/tensor_files.h"
#include "wick/base/error.h"
#include "wick/tensor/operator.h"
#include "wick/tensor/transfer.h"

namespace wick::cli {
namespace {

void print_section(std::string_view title, const std::vector<TensorInfo>& tensors) {
  print_line(title);
  for (const TensorInfo& tensor : tensors) print_line(fmt::format("  {}", tensor));
}

void print_parameter_total(const NamedTensors& parameters) {
  int64_t count = 0;
  int64_t bytes = 0;
  for (const auto& [name, tensor] : parameters) {
    const int64_t elements = tensor.numel().value();
    count += elements;
    bytes += elements * size_of(tensor.dtype());
  }
  print_line(fmt::format("parameters\n  {} values, {}", count, bytes_text(bytes)));
}

}  // namespace

void run_model(const Options& options) {
  const Model model = load(options.model, options.device);
  const std::vector<Tensor> results = model(read_inputs(model, options.inputs));
  NamedTensors outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string& name = model.outputs()[i].name;
    const Tensor result = on_host(results[i]);
    print_line(fmt::format("{}: {} = {}", name, describe(result), preview(result)));
    outputs.emplace_back(name, result);
  }
  if (!options.output.empty()) write_outputs(options.output, outputs);
}

void inspect_model(const Options& options) {
  const Model model = load(options.model);
  if (options.graph || options.kernels) {
    print_line(options.graph ? model.graph_text() : model.kernels_text());
    return;
  }
  print_section("inputs", model.inputs());
  print_section("outputs", model.outputs());
  std::vector<TensorInfo> state;
  for (const auto& [name, tensor] : model.state()) {
    state.push_back({name, tensor.dtype(), tensor.sizes()});
  }
  if (!state.empty()) print_section("state", state);
  print_parameter_total(model.parameters());
}

void list_devices() {
  for (const auto& [device, is_present, description] : devices()) {
    const std::string name = to_string(device);
    print_line(is_present
                   ? fmt::format("{:<10}{}", name, description)
                   : fmt::format("{:<10}none: {}", name.substr(0, name.find(':')), description));
  }
}

void list_operators(const Options& options) {
  bool found = false;
  for (const Operator* overload : all_operators()) {
    const std::string name = overload->schema().qualified_name();
    if (name.find(options.pattern) == std::string::npos) continue;
    print_line(name);
    found = true;
  }
  check(found, "no operator has '{}' in its name", options.pattern);
}

}  // namespace wick::cli
