#include "wick/model/model.h"

#include <algorithm>
#include <mutex>

#include "wick/formats/file.h"
#include "wick/formats/pt2.h"
#include "wick/model/executable.h"
#include "wick/model/input_layout.h"
#include "wick/model/programs.h"
#include "wick/model/sample_inputs.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/transfer.h"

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
      NamedTensors replaced = state;
      replaced.insert(replaced.end(), traced_parameters.begin(), traced_parameters.end());
      return executable->trace(inputs, replaced);
    }
    check(traced_parameters.empty(), "the model's parameters belong to a trace that has ended");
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

Model load(const std::filesystem::path& path, Device device) {
  check<UnsupportedError>(device != Device::Meta, "a model cannot be loaded on {}", device);
  synchronize(device);  // If it is missing, that is not the file's fault.
  return within(path.string(), [&] {
    formats::Program program = formats::parse_pt2(formats::map_file(path));
    program.device = device;
    return model::Programs::compile(std::move(program));
  });
}

Model model::Programs::compile(formats::Program program) {
  return Model(std::make_shared<Model::Session>(std::make_shared<Executable>(std::move(program))));
}

const formats::Program& model::Programs::of(const Model& model) {
  return model.session_->executable->program();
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
  return session_->executable->signature().flatten(arguments);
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
  formats::Program program = session_->executable->program();
  NamedTensors copies;
  for (const auto& [name, tensor] : replacements) {
    const auto weight = std::ranges::find(program.weights, name, &formats::Weight::name);
    check(weight != program.weights.end() && weight->is_parameter,
          "the model has no parameter '{}'", name);
    const Tensor old = weight->tensor;
    check(tensor.dtype() == old.dtype() && same(tensor.sizes(), old.sizes()),
          "parameter '{}': expected {}, but got {}", name, describe(old), describe(tensor));
    // A copy, since the caller may go on writing to the tensor.
    const Tensor copy = Trace::active() ? prim::with_order(tensor, memory_order(old))
                                        : on_host(model::copy_in_order(tensor, memory_order(old)));
    for (formats::Weight& tied : program.weights) {
      if (is_same_view(tied.tensor, old)) copies.emplace_back(tied.name, tied.tensor = copy);
    }
  }
  if (Trace::active()) {
    std::ranges::reverse(copies);  // Of two for one weight, the later counts.
    std::ranges::copy(session_->traced_parameters, std::back_inserter(copies));
    return Model(std::make_shared<Session>(session_, std::move(copies)));
  }
  return model::Programs::compile(std::move(program));
}

NamedTensors Model::state() const { return session_->state; }

void Model::reset() const {
  const std::lock_guard lock(session_->mutex);
  session_->executable->reset(session_->state);
}

Model Model::session() const {
  return Model(std::make_shared<Session>(session_->executable, session_->traced_parameters));
}

std::string Model::graph_text() const {
  return session_->executable->compile_with_text().graph_text();
}

std::string Model::kernels_text() const {
  return session_->executable->compile_with_text().kernels_text();
}

}  // namespace wick
