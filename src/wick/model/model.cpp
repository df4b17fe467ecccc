#include "wick/model/model.h"

#include <algorithm>

#include "wick/base/excerpt.h"
#include "wick/formats/file.h"
#include "wick/formats/pt2/pt2.h"
#include "wick/model/precision.h"
#include "wick/model/programs.h"
#include "wick/model/replacement.h"
#include "wick/model/session.h"
#include "wick/model/several_programs.h"
#include "wick/model/traced_executable.h"
#include "wick/runtime/bytes.h"
#include "wick/runtime/exec/budget.h"
#include "wick/runtime/exec/workers.h"

namespace wick {
namespace {

/// With the executor that they ask for in place of a number of threads.
LoadOptions settled(LoadOptions options) {
  check<UnsupportedError>(options.device != Device::Meta, "a model cannot be loaded on {}",
                          options.device);
  check<UnsupportedError>(!options.precision || options.device == Device::Cpu,
                          "the precision {} is supported only on the cpu, not on {}",
                          model::name_of(options.precision), options.device);
  options.executor = model::executor_of(options);
  options.threads.reset();
  synchronize(options.device);  // If it is missing, that is not the file's fault.
  return options;
}

formats::Program placed(formats::Program program, const LoadOptions& options) {
  program.device = options.device;
  program.executor = options.executor;
  program.precision = options.precision;
  return program;
}

Model load_program(const Buffer& archive, const LoadOptions& options) {
  const runtime::ExecutorScope scope(options.executor);
  formats::Program program = placed(formats::parse_pt2(archive, options.program), options);
  program.keep_float32 = options.keep_float32;
  return model::Programs::compile(std::move(program), options.memory_limit);
}

/// `wanted` is what a compiled file does not hold.
const model::TracedExecutable& traced(const Model& model, std::string_view wanted) {
  const auto* found =
      dynamic_cast<const model::TracedExecutable*>(&model::Programs::executable_of(model));
  if (found == nullptr)
    fail<UnsupportedError>("a compiled model has no {}; `load` its archive for that", wanted);
  return *found;
}

}  // namespace

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  const LoadOptions chosen = settled(options);
  return within(model::place_of(path),
                [&] { return load_program(formats::map_file(path), chosen); });
}

std::map<std::string, Model> load_programs(const std::filesystem::path& path,
                                           const std::vector<std::string>& shared_state,
                                           const LoadOptions& options) {
  check(!options.program, "expected no one program's name, since all are loaded");
  const LoadOptions chosen = settled(options);
  const runtime::ExecutorScope scope(chosen.executor);
  const runtime::Budget budget(chosen.memory_limit);
  return within(model::place_of(path), [&] {
    const auto packed = std::make_shared<model::PackedWeights>();
    std::map<std::string, Model> models;
    for (formats::Program& program :
         model::read_programs(formats::map_file(path), chosen.keep_float32)) {
      const std::string name = program.name;
      program.shared_state = shared_state;
      within(excerpt(name), [&] {
        models.emplace(
            name, model::Programs::with_fresh_state(std::make_shared<model::TracedExecutable>(
                                                        placed(std::move(program), chosen), packed),
                                                    chosen.memory_limit));
      });
    }
    model::Programs::share_state(models, shared_state);
    return models;
  });
}

Model load(const std::filesystem::path& path, Device device) {
  return load(path, {.device = device});
}

Model load(const Buffer& archive, const LoadOptions& options) {
  const LoadOptions chosen = settled(options);
  return within("the archive in memory", [&] { return load_program(archive, chosen); });
}

Model load(std::span<const std::byte> archive, const LoadOptions& options) {
  return load(copy_bytes({reinterpret_cast<const char*>(archive.data()), archive.size()}), options);
}

Model model::Programs::compile(formats::Program program, std::optional<int64_t> memory_limit) {
  const std::optional<Executor> executor = program.executor;
  const runtime::ExecutorScope scope(executor);
  const runtime::Budget budget(memory_limit);
  return with_fresh_state(
      std::make_shared<TracedExecutable>(std::move(program), std::make_shared<PackedWeights>()),
      memory_limit);
}

const formats::Program& model::Programs::of(const Model& model) {
  return traced(model, "exported program").program();
}

std::string model::Programs::kernels_text(const Model& model, const compiler::Target& target) {
  return traced(model, "graph").compile_with_text(&target).kernels_text();
}

Value Model::call(const Call& arguments) const {
  const Argument result = session_->run(flatten(arguments));
  return session_->executable->signature().nest(*result.get_if<Argument::List>());
}

Call Model::sample_inputs() const {
  return within("sample inputs", [&] {
    std::optional<Call> samples = session_->executable->sample_inputs();
    if (!samples) fail("the archive has none");
    return *std::move(samples);
  });
}

std::vector<Tensor> Model::flatten(const Call& arguments) const {
  const model::Executable& executable = *session_->executable;
  return executable.converted(executable.signature().flatten(arguments));
}

NamedTensors Model::parameters() const {
  NamedTensors parameters;
  for (const formats::Weight& weight :
       traced(*this, "parameters but packed ones").program().weights) {
    const auto is_tied = [&](const auto& earlier) {
      return is_same_view(earlier.second, weight.tensor);
    };
    if (weight.is_parameter && std::ranges::none_of(parameters, is_tied))
      parameters.emplace_back(weight.name, weight.tensor);
  }
  return parameters;
}

Model Model::with_parameters(const NamedTensors& replacements) const {
  const formats::Program& old = traced(*this, "parameters but packed ones").program();
  if (Trace::active()) {
    const auto copy = std::make_shared<Session>(*session_);
    copy->traced_parameters = model::traced_replacements(old.weights, replacements);
    std::ranges::copy(session_->traced_parameters, std::back_inserter(copy->traced_parameters));
    return Model(copy);
  }
  formats::Program program = old;
  program.weights = model::with_replacements(old.weights, replacements);
  return model::Programs::compile(std::move(program), session_->memory_limit);
}

std::map<std::string, std::string> Model::extra_files() const {
  return within("extra files", [&] { return session_->executable->extra_files(); });
}

std::string Model::graph_text() const {
  return traced(*this, "graph").compile_with_text().graph_text();
}

std::string Model::kernels_text() const {
  return traced(*this, "graph").compile_with_text().kernels_text();
}

}  // namespace wick
