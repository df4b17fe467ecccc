// The command line.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <new>

#include "cli/commands.h"
#include "cli/display.h"
#include "cli/progress_bar.h"
#include "wick.h"
#include "wick/base/error.h"
#include "wick/model/precision.h"
#include "wick/runtime/exec/workers.h"
#include "wick/runtime/threads.h"

namespace wick::cli {
namespace {

constexpr int failure = 1;
constexpr int wrong_usage = 2;

/// An option whose value is wrong usage if `set` throws.
void add_parsed_option(CLI::App& command, const std::string& name,
                       const std::function<void(const std::string&)>& set,
                       const std::string& description) {
  const auto checked = [=](const std::string& value) {
    try {
      set(value);
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  command.add_option_function<std::string>(name, checked, description);
}

void add_precision_options(CLI::App& command, Options& options) {
  add_parsed_option(
      command, "--precision",
      [&](const std::string& name) { options.loading.precision = model::parse_precision(name); },
      "Reduce float32 weights to bfloat16, int8 or int4 (default: as exported)");
  command
      .add_option("--keep-float32", options.loading.keep_float32,
                  "Spare the weights with such names, as in 'lm_head.*'; may be given again")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
}

void add_model_options(CLI::App& command, Options& options) {
  command
      .add_option("model", options.model,
                  "An archive written by torch.export.save, or a .wick file that you trust")
      ->required()
      ->type_name("FILE");
  command.add_option("--program", options.loading.program, "Which one, of a file with several")
      ->type_name("NAME");
  add_precision_options(command, options);
}

void add_compile_command(CLI::App& app, Options& options) {
  CLI::App& command = *app.add_subcommand("compile", "Write a file that runs with no compiler");
  command.add_option("model", options.model, "An archive written by torch.export.save")
      ->required()
      ->type_name("FILE");
  command.add_option("-o,--output", options.output, "The .wick file to write")
      ->required()
      ->type_name("FILE");
  add_precision_options(command, options);
  command
      .add_option("--cpu", options.compiling.cpus,
                  "The processors, as in avx2,avx512,neon or by LLVM's names, or native "
                  "(default: the usual ones of this architecture)")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--threads", options.compiling.threads,
                  "The numbers of threads to divide the work for; any number can run the file")
      ->type_name("N,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->capture_default_str()
      ->check(CLI::Range(1, runtime::most_threads));
  command
      .add_option("--shared-state", options.compiling.shared_state,
                  "A buffer that the archive's programs share; may be given again")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.callback([&] { compile_model(options); });
}

void add_threads_option(CLI::App& command) {
  command
      .add_option_function<int>("--threads", set_num_threads,
                                "How many threads to use (default: one for each usable CPU)")
      ->check(CLI::Range(1, runtime::most_threads));
}

void add_device_option(CLI::App& command, Options& options) {
  add_parsed_option(
      command, "--device",
      [&](const std::string& name) { options.loading.device = parse_device(name); },
      "Where to run (default: cpu)");
}

void add_running_options(CLI::App& command, Options& options) {
  add_device_option(command, options);
  add_threads_option(command);
  command
      .add_option("--memory-limit", options.loading.memory_limit,
                  "Refuse a call that needs more than this, as in 500MB or 2GiB")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE");
}

CLI::Option* add_json_flag(CLI::App& command, Options& options) {
  return command.add_flag("--json", options.json, "Print one JSON object");
}

void add_call_options(CLI::App& command, Options& options) {
  add_model_options(command, options);
  command
      .add_option("inputs", options.inputs,
                  "NAME=FILE.npy for each input, or a .safetensors or .npz file with them all; "
                  "the archive's sample inputs if there are none")
      ->type_name("FILE");
  add_running_options(command, options);
}

void add_commands(CLI::App& app, Options& options) {
  CLI::App& run = *app.add_subcommand("run", "Run a model once and show its outputs");
  add_call_options(run, options);
  run.add_option("-o,--output", options.output,
                 "Write the outputs to a .safetensors or .npz file, or the only one to a .npy file")
      ->type_name("FILE");
  run.callback([&] { run_model(options); });

  CLI::App& checking =
      *app.add_subcommand("check", "List all that would stop a model from running");
  add_model_options(checking, options);
  add_running_options(checking, options);
  checking.callback([&] { check_model(options); });

  CLI::App& inspect = *app.add_subcommand("inspect", "Describe a model");
  add_model_options(inspect, options);
  CLI::Option* graph = inspect.add_flag("--graph", options.graph, "Show the graph of primitives");
  CLI::Option* kernels =
      inspect.add_flag("--kernels", options.kernels, "Show the plan and its kernels")
          ->excludes(graph);
  inspect
      .add_option("--cpu", options.cpu,
                  "Compile those for sse2, avx2, avx512, neon, or a processor by LLVM's name")
      ->type_name("NAME")
      ->needs(kernels);
  add_device_option(inspect, options);
  add_threads_option(inspect);
  add_json_flag(inspect, options)->excludes(graph)->excludes(kernels);
  inspect.callback([&] { inspect_model(options); });

  CLI::App& bench = *app.add_subcommand("bench", "Time a model's load and its calls");
  add_call_options(bench, options);
  bench
      .add_option("--shape", options.shapes,
                  "Cut or repeat an input to these sizes, as in x=8x128; may be given again")
      ->type_name("NAME=SIZES")
      ->allow_extra_args(false);
  bench.add_option("--seconds", options.seconds, "How long to go on calling (default: 2)")
      ->check(CLI::Range(0.0, 86400.0));
  bench.add_flag(
      "--profile", options.profile,
      "Also show where the time of a call goes, and which weights cause a precision's error");
  bench.add_option("--trace", options.trace, "Write the steps of a call as a Chrome trace")
      ->type_name("FILE");
  add_json_flag(bench, options);
  bench.callback([&] { bench_model(options); });

  add_compile_command(app, options);

  app.add_subcommand("devices", "List the devices that were found")->callback(list_devices);

  CLI::App& ops = *app.add_subcommand("ops", "List the supported operators");
  ops.add_option("pattern", options.pattern, "List only the names that contain this");
  ops.callback([&] { list_operators(options); });
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs programs exported from PyTorch, without PyTorch.", "wick");
  app.set_version_flag("--version", "wick " WICK_VERSION);
  app.require_subcommand(0, 1);
  Options options;
  add_commands(app, options);
  try {
    const ProgressBar bar;
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return wrong_usage;
  }
  check(std::fflush(stdout) == 0, "cannot write to the standard output");
  return 0;
}

}  // namespace
}  // namespace wick::cli

int wick_main(int argc, char** argv) {
  using namespace wick::cli;
  try {
    return parse_and_run(argc, argv);
  } catch (const std::bad_alloc&) {
    print_note("out of memory");
  } catch (const std::exception& error) {
    print_note(error.what());
  }
  return failure;
}
