// `wick inspect`, for an archive and for a compiled file.
#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "cli/report.h"
#include "wick/backends/cpu/backend.h"
#include "wick/formats/file.h"
#include "wick/model/compiled/load.h"
#include "wick/model/programs.h"
#include "wick/runtime/threads.h"

namespace wick::cli {
namespace {

/// The facts are the items' texts, and an empty section has no lines.
void add_section(Report& report, const std::string& key, const std::vector<std::string>& items) {
  report.facts[key] = items;
  std::string title = key;
  std::ranges::replace(title, '_', ' ');
  if (!items.empty()) report.line(title);
  for (const std::string& item : items) report.line("  " + item);
}

void add_tensors(Report& report, const std::string& title, const std::vector<TensorInfo>& tensors) {
  Json& list = report.facts[title] = Json::array();
  if (!tensors.empty()) report.line(title);
  for (const TensorInfo& tensor : tensors) {
    Json shape = Json::array();
    for (const Sym& size : tensor.sizes)
      shape.push_back(size.is_constant() ? Json(size.value()) : Json(to_string(size)));
    list.push_back({{"name", tensor.name}, {"dtype", to_string(tensor.dtype)}, {"shape", shape}});
    report.line(fmt::format("  {}", tensor));
  }
}

std::string range_text(sym::Range range) {
  const bool has_min = range.min > sym::Range().min;
  if (range.max == sym::Range().max) return has_min ? fmt::format("at least {}", range.min) : "any";
  return has_min ? fmt::format("{} to {}", range.min, range.max)
                 : fmt::format("at most {}", range.max);
}

/// What a call's dynamic sizes and integers must keep to.
void add_constraints(Report& report, const model::InputChecker& checker) {
  const model::SymbolicInputs& symbolic = checker.symbolic();
  Json& ranges = report.facts["ranges"] = Json::object();
  if (!symbolic.symbols.empty()) report.line("ranges");
  for (size_t i = 0; i < symbolic.symbols.size(); ++i) {
    std::string name = to_string(symbolic.symbols[i]);
    const sym::Range range = symbolic.ranges[i];
    Json& facts = ranges[name] = Json::object();
    if (range.min > sym::Range().min) facts["min"] = range.min;
    if (range.max < sym::Range().max) facts["max"] = range.max;
    for (size_t input = 0; input < symbolic.sizes.size(); ++input) {
      if (!checker.is_integer(input) || !same(symbolic.sizes[input][0], symbolic.symbols[i]))
        continue;
      facts["input"] = checker.inputs()[input].name;
      name += fmt::format(" ({})", checker.inputs()[input].name);
    }
    report.line(fmt::format("  {}: {}", name, range_text(range)));
  }
  std::vector<std::string> conditions;
  std::set<std::string_view> seen;
  for (const model::Condition& condition : symbolic.conditions) {
    if (seen.insert(condition.text).second) conditions.push_back(condition.text);
  }
  add_section(report, "conditions", conditions);
}

void add_parameter_total(Report& report, const NamedTensors& parameters) {
  int64_t count = 0;
  int64_t bytes = 0;
  for (const auto& [name, tensor] : parameters) {
    const int64_t elements = tensor.numel().value();
    count += elements;
    bytes += elements * size_of(tensor.dtype());
  }
  report.facts["parameters"] = {{"values", count}, {"bytes", bytes}};
  report.line("parameters");
  report.line(fmt::format("  {} values, {}", count, bytes_text(bytes)));
}

void add_interface(Report& report, const model::InputChecker& checker,
                   const std::vector<TensorInfo>& outputs, const NamedTensors& state) {
  add_tensors(report, "inputs", checker.inputs());
  add_constraints(report, checker);
  add_tensors(report, "outputs", outputs);
  std::vector<TensorInfo> buffers;
  for (const auto& [name, tensor] : state)
    buffers.push_back({name, tensor.dtype(), tensor.sizes()});
  add_tensors(report, "state", buffers);
}

/// It loads no code, so the file may be for any machine.
void inspect_compiled(Report& report, const Options& options) {
  check(!options.graph && !options.kernels && !options.loading.precision,
        "a compiled model has no graph to compile again; inspect its archive for that");
  const model::CompiledFile file(formats::map_file(options.model));
  const model::Contents& contents = file.contents();
  const auto add_program = [&](const model::StoredProgram& program) {
    if (contents.programs.size() > 1) report.line("program " + program.name);
    Report own{report.is_json};
    add_interface(own, {program.inputs, program.symbolic, Device::Cpu}, program.outputs,
                  program.state);
    add_section(own, "refused_sizes", program.refusals);
    report.facts["programs"][program.name] = own.facts;
  };
  if (options.loading.program) {
    add_program(file.program(options.loading.program));
  } else {
    std::ranges::for_each(contents.programs, add_program);
  }
  add_section(report, "shared_state", contents.shared_state);
  Json& facts = report.facts["compiled"] = {
      {"by", contents.writer}, {"precision", contents.precision}, {"threads", contents.threads}};
  report.line("compiled");
  report.line(fmt::format("  by wick {}, in {}, for {} threads", contents.writer,
                          contents.precision, join(contents.threads)));
  for (size_t i = 0; const model::StoredCpu& cpu : contents.cpus) {
    const bool is_used = file.best_cpu() == i++;
    facts["cpus"].push_back({{"name", cpu.name},
                             {"architecture", cpu.architecture},
                             {"needs", cpu.needs},
                             {"used_here", is_used}});
    report.line(fmt::format("  for {}{}", cpu, is_used ? ", used here" : ""));
  }
}

void inspect_archive(Report& report, const Options& options) {
  const Model model = load(options.model, options.loading);
  if (!options.cpu.empty()) {
    auto target = compiler::Target::of(cpu::processor_named(options.cpu));
    target.threads = num_threads();
    return print_text(model::Programs::kernels_text(model, target));
  }
  if (options.graph || options.kernels)
    return print_text(options.graph ? model.graph_text() : model.kernels_text());
  add_interface(report, model::Programs::executable_of(model).checker(), model.outputs(),
                model.state());
  add_parameter_total(report, model.parameters());
}

}  // namespace

void inspect_model(const Options& options) {
  Report report{options.json};
  if (names_compiled_file(options)) {
    within(model::place_of(options.model), [&] { inspect_compiled(report, options); });
  } else {
    inspect_archive(report, options);
  }
  report.finish();
}

}  // namespace wick::cli
