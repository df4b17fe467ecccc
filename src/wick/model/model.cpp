#include "wick/model/model.h"

#include <algorithm>
#include <mutex>

#include "wick/base/excerpt.h"
#include "wick/formats/file.h"
#include "wick/formats/pt2/extra_files.h"
#include "wick/formats/pt2/pt2.h"
#include "wick/model/executable.h"
#include "wick/model/precision.h"
#include "wick/model/programs.h"
#include "wick/model/replacement.h"
#include "wick/model/sample_inputs.h"
#include "wick/runtime/bytes.h"
#include "wick/runtime/exec/workers.h"

namespace wick {

struct Model::Session {
  explicit Session(std::shared_ptr<const model::Executable> code, NamedTensors traced = {})
      : executable(std::move(code)),
        state(executable->initial_state()),
        traced_parameters(std::move(traced)) {}
  Session(const std::shared_ptr<Session>& base, NamedTensors traced)
      : executable(base->executable), state(base->state), traced_parameters(std::move(traced)) {}

  Argument run(std::span<const Tensor> inputs) {
    if (Trace::active()) {
      NamedTensors replaced = traced_parameters;
      replaced.insert(replaced.end(), state.begin(), state.end());
      return executable->trace(inputs, replaced);
    }
    check(traced_parameters.empty(), "the model's parameters belong to a trace that has ended");
    const runtime::ExecutorScope scope(executable->program().executor);
    if (!executable->has_state()) return executable->run(inputs, {});
    const std::lock_guard lock(mutex);
    return executable->run(inputs, state);
  }

  std::shared_ptr<const model::Executable> executable;
  /// Guards the state's elements.
  std::mutex mutex;
  const NamedTensors state;
  /// From `with_parameters` inside a trace, which compiles nothing of its own.
  const NamedTensors traced_parameters;
};

std::string to_string(const TensorInfo& info) {
  return fmt::format("{}: {}{}", info.name, info.dtype, info.sizes);
}

namespace {

/// `place` is what errors call the archive.
Model load_from(std::string_view place, const std::function<Buffer()>& read,
                const LoadOptions& options) {
  check<UnsupportedError>(options.device != Device::Meta, "a model cannot be loaded on {}",
                          options.device);
  check<UnsupportedError>(!options.precision || options.device == Device::Cpu,
                          "the precision {} is supported only on the cpu, not on {}",
                          model::name_of(options.precision), options.device);
  check(!options.threads || !options.executor, "expected threads or an executor, but got both");
  const std::optional<Executor> executor =
      options.threads ? Executor(*options.threads) : options.executor;
  const runtime::ExecutorScope scope(executor);
  synchronize(options.device);  // If it is missing, that is not the file's fault.
  return within(place, [&] {
    formats::Program program = formats::parse_pt2(read());
    program.device = options.device;
    program.executor = executor;
    program.precision = options.precision;
    program.keep_float32 = options.keep_float32;
    return model::Programs::compile(std::move(program));
  });
}

}  // namespace

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  constexpr size_t longest_path = 500;
  return load_from(
      excerpt(path.string(), longest_path), [&] { return formats::map_file(path); }, options);
}

Model load(const std::filesystem::path& path, Device device) {
  return load(path, {.device = device});
}

Model load(const Buffer& archive, const LoadOptions& options) {
  return load_from("the archive in memory", [&] { return archive; }, options);
}

Model load(std::span<const std::byte> archive, const LoadOptions& options) {
  return load(copy_bytes({reinterpret_cast<const char*>(archive.data()), archive.size()}), options);
}

Model model::Programs::compile(formats::Program program) {
  const std::optional<Executor> executor = program.executor;
  const runtime::ExecutorScope scope(executor);
  return Model(std::make_shared<Model::Session>(std::make_shared<Executable>(std::move(program))));
}

const formats::Program& model::Programs::of(const Model& model) {
  return model.session_->executable->program();
}

std::string model::Programs::kernels_text(const Model& model, const compiler::Target& target) {
  return model.session_->executable->compile_with_text(&target).kernels_text();
}

std::vector<Tensor> Model::operator()(std::span<const Tensor> inputs) const {
  const Argument result = session_->run(inputs);
  std::vector<Tensor> tensors;
  tensors.reserve(outputs().size());
  for (const Argument& leaf : *result.get_if<Argument::List>()) {
    if (const auto* tensor = leaf.get_if<Tensor>()) tensors.push_back(*tensor);
    if (const auto* number = leaf.get_if<Scalar>()) {
      tensors.push_back(model::number_tensor(*number));
    }
  }
  return tensors;
}

Value Model::call(const Call& arguments) const {
  const Argument result = session_->run(flatten(arguments));
  return session_->executable->signature().nest(*result.get_if<Argument::List>());
}

const std::vector<TensorInfo>& Model::inputs() const { return session_->executable->inputs(); }
const std::vector<TensorInfo>& Model::outputs() const { return session_->executable->outputs(); }

Call Model::sample_inputs() const {
  return within("sample inputs",
                [&] { return model::read_sample_inputs(session_->executable->program()); });
}

std::vector<Tensor> Model::flatten(const Call& arguments) const {
  const model::Executable& executable = *session_->executable;
  return executable.converted(executable.signature().flatten(arguments));
}

NamedTensors Model::parameters() const {
  NamedTensors parameters;
  for (const formats::Weight& weight : session_->executable->program().weights) {
    const auto is_tied = [&](const auto& earlier) {
      return is_same_view(earlier.second, weight.tensor);
    };
    if (weight.is_parameter && std::ranges::none_of(parameters, is_tied))
      parameters.emplace_back(weight.name, weight.tensor);
  }
  return parameters;
}

Model Model::with_parameters(const NamedTensors& replacements) const {
  const formats::Program& old = session_->executable->program();
  if (Trace::active()) {
    NamedTensors copies = model::traced_replacements(old.weights, replacements);
    std::ranges::copy(session_->traced_parameters, std::back_inserter(copies));
    return Model(std::make_shared<Session>(session_, std::move(copies)));
  }
  formats::Program program = old;
  program.weights = model::with_replacements(old.weights, replacements);
  return model::Programs::compile(std::move(program));
}

NamedTensors Model::state() const {
  const NamedTensors& traced = session_->traced_parameters;
  NamedTensors state = session_->state;
  for (auto& [name, tensor] : state) {
    const auto replaced = std::ranges::find(traced, name, &NamedTensors::value_type::first);
    if (replaced != traced.end()) tensor = replaced->second;
  }
  return state;
}

void Model::reset() const {
  const std::lock_guard lock(session_->mutex);
  session_->executable->reset(session_->state);
}

Model Model::session() const {
  return Model(std::make_shared<Session>(session_->executable, session_->traced_parameters));
}

std::map<std::string, std::string> Model::extra_files() const {
  const Buffer& archive = session_->executable->program().archive;
  if (archive.size() == 0) return {};
  return within("extra files", [&] { return formats::read_extra_files(archive); });
}

std::string Model::graph_text() const {
  return session_->executable->compile_with_text().graph_text();
}

std::string Model::kernels_text() const {
  return session_->executable->compile_with_text().kernels_text();
}

}  // namespace wick
