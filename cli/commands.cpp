#include "cli/commands.h"

#include "cli/display.h"
#include "cli/tensor_files.h"
#include "wick/base/error.h"
#include "wick/tensor/operator.h"
#include "wick/tensor/transfer.h"

namespace wick::cli {

bool names_compiled_file(const Options& options) { return options.model.ends_with(".wick"); }

Model load_model(const Options& options) {
  return names_compiled_file(options) ? load_compiled(options.model, options.loading)
                                      : load(options.model, options.loading);
}

void compile_model(const Options& options) {
  ArchiveOptions compiling = options.compiling;
  compiling.precision = options.loading.precision;
  compiling.keep_float32 = options.loading.keep_float32;
  for (const std::string& refusal : compile_archive(options.model, options.output, compiling))
    print_note("the file will refuse sizes where " + refusal);
}

void run_model(const Options& options) {
  const Model model = load_model(options);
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
