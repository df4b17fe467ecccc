// `wick inspect`, for an archive and for a compiled file.
#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "cli/display.h"
#include "wick/backends/cpu/backend.h"
#include "wick/formats/file.h"
#include "wick/model/compiled/load.h"
#include "wick/model/programs.h"
#include "wick/runtime/threads.h"

namespace wick::cli {
namespace {

void print_section(std::string_view title, const auto& items) {
  print_line(title);
  for (const auto& item : items) print_line(fmt::format("  {}", item));
}

std::string range_text(sym::Range range) {
  const bool has_min = range.min > sym::Range().min;
  if (range.max == sym::Range().max) return has_min ? fmt::format("at least {}", range.min) : "any";
  return has_min ? fmt::format("{} to {}", range.min, range.max)
                 : fmt::format("at most {}", range.max);
}

/// What a call's dynamic sizes and integers must keep to.
void print_constraints(const model::InputChecker& checker) {
  const model::SymbolicInputs& symbolic = checker.symbolic();
  if (!symbolic.symbols.empty()) print_line("ranges");
  for (size_t i = 0; i < symbolic.symbols.size(); ++i) {
    std::string name = to_string(symbolic.symbols[i]);
    for (size_t input = 0; input < symbolic.sizes.size(); ++input) {
      if (checker.is_integer(input) && same(symbolic.sizes[input][0], symbolic.symbols[i]))
        name += fmt::format(" ({})", checker.inputs()[input].name);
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

void print_interface(const model::InputChecker& checker, const std::vector<TensorInfo>& outputs,
                     const NamedTensors& state) {
  print_section("inputs", checker.inputs());
  print_constraints(checker);
  print_section("outputs", outputs);
  std::vector<TensorInfo> buffers;
  for (const auto& [name, tensor] : state)
    buffers.push_back({name, tensor.dtype(), tensor.sizes()});
  if (!buffers.empty()) print_section("state", buffers);
}

/// It loads no code, so the file may be for any machine.
void inspect_compiled(const Options& options) {
  check(!options.graph && !options.kernels && !options.loading.precision,
        "a compiled model has no graph to compile again; inspect its archive for that");
  const model::CompiledFile file(formats::map_file(options.model));
  const model::Contents& contents = file.contents();
  const auto print_program = [&](const model::StoredProgram& program) {
    if (contents.programs.size() > 1) print_line("program " + program.name);
    print_interface({program.inputs, program.symbolic, Device::Cpu}, program.outputs,
                    program.state);
    if (!program.refusals.empty()) print_section("refused sizes", program.refusals);
  };
  if (options.loading.program) {
    print_program(file.program(options.loading.program));
  } else {
    std::ranges::for_each(contents.programs, print_program);
  }
  if (!contents.shared_state.empty()) print_section("shared state", contents.shared_state);
  print_line(fmt::format("compiled\n  by wick {}, in {}, for {} threads", contents.writer,
                         contents.precision, join(contents.threads)));
  for (size_t i = 0; i < contents.cpus.size(); ++i)
    print_line(
        fmt::format("  for {}{}", contents.cpus[i], file.best_cpu() == i ? ", used here" : ""));
}

}  // namespace

void inspect_model(const Options& options) {
  if (names_compiled_file(options))
    return within(model::place_of(options.model), [&] { inspect_compiled(options); });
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
  print_interface(model::Programs::executable_of(model).checker(), model.outputs(), model.state());
  print_parameter_total(model.parameters());
}

}  // namespace wick::cli
