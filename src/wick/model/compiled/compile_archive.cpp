// From an archive to a compiled file.
#include <algorithm>
#include <set>

#include "wick/base/excerpt.h"
#include "wick/base/progress.h"
#include "wick/compiler/plan/folded_constants.h"
#include "wick/formats/file.h"
#include "wick/formats/pt2/extra_files.h"
#include "wick/model/compiled.h"
#include "wick/model/compiled/cases.h"
#include "wick/model/compiled/contents.h"
#include "wick/model/compiled/cpus.h"
#include "wick/model/precision.h"
#include "wick/model/programs.h"
#include "wick/model/sample_inputs.h"
#include "wick/model/several_programs.h"
#include "wick/model/traced_executable.h"
#include "wick/runtime/bytes.h"
#include "wick/runtime/exec/workers.h"

namespace wick {
namespace model {
namespace {

/// A model runs without its samples, so those that cannot be read are left out.
Buffer samples_of(const formats::Program& program, runtime::FileWriter& file) {
  try {
    return write_section(file, read_sample_inputs(program));
  } catch (const Error&) {
    return {};
  }
}

StoredProgram compile_program(const formats::Program& program,
                              const std::vector<NamedTarget>& targets,
                              const std::vector<int>& threads, runtime::FileWriter& file) {
  StoredProgram stored{.name = program.name};
  const auto add_code = [&](const Trace::Options& options) {
    const Executable::Parts parts = compile_first(program, options);
    const Cases cases = all_cases(parts.first, parts.checker, [&](const Example& call) {
      return specialise_other(program, parts.signature, parts.first, call, options);
    });
    stored.code.push_back(write_section(file, cases.code));
    // No target changes these.
    stored.signature = parts.signature;
    stored.inputs = parts.checker.exported();
    stored.symbolic = parts.checker.symbolic();
    stored.outputs = parts.first.outputs;
    stored.state = parts.state;
    stored.refusals = cases.refusals;
  };
  const Stage stage("compiling", std::ssize(targets) * std::ssize(threads));
  for (NamedTarget each : targets) {
    compiler::FoldedConstants folded;
    for (const int count : threads) {
      each.target.threads = count;
      add_code({.folded = &folded, .target = &each.target});
      stage.advance();
    }
  }
  stored.samples = samples_of(program, file);
  return stored;
}

Contents compile_all(const Buffer& archive, const ArchiveOptions& options,
                     runtime::FileWriter& file) {
  std::vector<formats::Program> programs = read_programs(archive, options.keep_float32);
  for (formats::Program& program : programs) {
    program.shared_state = options.shared_state;
    program.precision = options.precision;
  }
  const std::vector<NamedTarget> targets = targets_for(options.cpus, programs);
  const std::set threads(options.threads.begin(), options.threads.end());
  Contents contents{.writer = WICK_VERSION,
                    .precision = std::string(name_of(options.precision)),
                    .threads = {threads.begin(), threads.end()},
                    .shared_state = options.shared_state};
  for (const auto& [name, target] : targets) {
    const std::string& triple = target.processor.triple;
    contents.cpus.push_back({name, triple.substr(0, triple.find('-')), target.processor.needs});
  }
  std::vector<NamedTensors> states;
  for (const formats::Program& program : programs) {
    const auto compile = [&] { return compile_program(program, targets, contents.threads, file); };
    contents.programs.push_back(programs.size() == 1 ? compile()
                                                     : within(excerpt(program.name), compile));
    states.push_back(contents.programs.back().state);
  }
  std::map<std::string, NamedTensors*> by_program;
  for (size_t i = 0; i < states.size(); ++i) by_program[programs[i].name] = &states[i];
  share_tensors(by_program, options.shared_state);  // Refuses now what a load would.
  for (const auto& [name, text] : formats::read_extra_files(archive))
    contents.extra_files.emplace_back(name, copy_bytes(text));
  return contents;
}

}  // namespace
}  // namespace model

std::vector<std::string> compile_archive(const std::filesystem::path& archive,
                                         const std::filesystem::path& output,
                                         const ArchiveOptions& options) {
  const auto is_valid = [](int count) { return count >= 1 && count <= runtime::most_threads; };
  check(!options.threads.empty() && std::ranges::all_of(options.threads, is_valid),
        "expected numbers of threads from 1 to {}, but got {}", runtime::most_threads,
        to_string(options.threads));
  std::error_code absent;
  check(!std::filesystem::equivalent(archive, output, absent),
        "{}: the compiled file would replace its archive", model::place_of(output));
  runtime::FileWriter file;
  const model::Contents contents = within(model::place_of(archive), [&] {
    return model::compile_all(formats::map_file(archive), options, file);
  });
  within(model::place_of(output),
         [&] { formats::write_file(output, file.finish(model::write_section(file, contents))); });

  std::vector<std::string> refusals;
  for (const model::StoredProgram& program : contents.programs) {
    const std::string place = contents.programs.size() > 1 ? program.name + ": " : "";
    for (const std::string& refusal : program.refusals) refusals.push_back(place + refusal);
  }
  return refusals;
}

}  // namespace wick
