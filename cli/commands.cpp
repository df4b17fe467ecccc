#include "cli/commands.h"

#include <set>

#include "cli/display.h"
#include "cli/tensor_files.h"
#include "wick/backends/cpu/backend.h"
#include "wick/base/error.h"
#include "wick/model/programs.h"
#include "wick/model/symbolic_inputs.h"
#include "wick/runtime/threads.h"
#include "wick/tensor/operator.h"
#include "wick/tensor/transfer.h"

namespace wick::cli {
namespace {

void print_section(std::string_view title, const std::vector<TensorInfo>& tensors) {
  print_line(title);
  for (const TensorInfo& tensor : tensors) print_line(fmt::format("  {}", tensor));
}

std::string range_text(sym::Range range) {
  const bool has_min = range.min > sym::Range().min;
  if (range.max == sym::Range().max) return has_min ? fmt::format("at least {}", range.min) : "any";
  return has_min ? fmt::format("{} to {}", range.min, range.max)
                 : fmt::format("at most {}", range.max);
}

/// What a call's dynamic sizes and integers must keep to.
void print_constraints(const Model& model) {
  const formats::Program& program = model::Programs::of(model);
  const auto symbolic = model::read_symbolic_inputs(program, model::Signature(program));
  if (!symbolic.symbols.empty()) print_line("ranges");
  for (size_t i = 0; i < symbolic.symbols.size(); ++i) {
    std::string name = to_string(symbolic.symbols[i]);
    for (size_t input = 0; input < symbolic.sizes.size(); ++input) {
      if (program.user_inputs[input].is_integer &&
          same(symbolic.sizes[input][0], symbolic.symbols[i]))
        name += fmt::format(" ({})", model.inputs()[input].name);
    }
    print_line(fmt::format("  {}: {}", name, range_text(symbolic.ranges[i])));
  }
  if (!symbolic.conditions.empty()) print_line("conditions");
  std::set<std::string_view> shown;
  for (const model::Condition& condition : symbolic.conditions) {
    if (shown.insert(condition.text).second) print_line("  " + condition.text);
  }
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
  const Model model = load(options.model, options.loading);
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
  const Model model = load(options.model, options.loading);
  if (!options.cpu.empty()) {
    auto target = compiler::Target::of(cpu::processor_named(options.cpu));
    target.threads = num_threads();
    return print_line(model::Programs::kernels_text(model, target));
  }
  if (options.graph || options.kernels) {
    print_line(options.graph ? model.graph_text() : model.kernels_text());
    return;
  }
  print_section("inputs", model.inputs());
  print_constraints(model);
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
