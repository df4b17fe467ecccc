#include "wick/model/session.h"

#include <algorithm>

#include "wick/base/excerpt.h"
#include "wick/model/input_layout.h"
#include "wick/model/programs.h"
#include "wick/runtime/exec/budget.h"
#include "wick/runtime/exec/workers.h"
#include "wick/tensor/recorder.h"

namespace wick {
namespace {

/// Whether the code for one of them can take the other's storage.
bool lie_alike(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && same(a.sizes(), b.sizes()) && same(a.strides(), b.strides()) &&
         same(a.offset(), b.offset()) && same(a.storage()->bytes, b.storage()->bytes);
}

/// Makes `own`, and its aliases in the state, views of the storage of `shared`.
void adopt(NamedTensors& state, const Tensor& own, const Tensor& shared) {
  const Storage* const old = own.storage().get();
  for (auto& [name, x] : state) {
    if (x.storage().get() == old)
      x = Tensor(shared.storage(), x.dtype(), x.sizes(), x.strides(), x.offset());
  }
}

}  // namespace

Argument Model::Session::run(std::span<const Tensor> inputs) const {
  if (Recorder::active() != nullptr) {
    NamedTensors replaced = traced_parameters;
    replaced.insert(replaced.end(), state.begin(), state.end());
    return executable->trace(inputs, replaced);
  }
  check(traced_parameters.empty(), "the model's parameters belong to a trace that has ended");
  const runtime::ExecutorScope scope(executable->executor());
  const runtime::Budget budget(memory_limit);
  if (state.empty()) return executable->run(inputs, {});
  const std::lock_guard lock(*mutex);
  return executable->run(inputs, state);
}

std::string to_string(const TensorInfo& info) {
  return fmt::format("{}: {}{}", info.name, info.dtype, info.sizes);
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

const std::vector<TensorInfo>& Model::inputs() const {
  return session_->executable->checker().inputs();
}

const std::vector<TensorInfo>& Model::outputs() const {
  return session_->executable->first().outputs;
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
  const std::lock_guard lock(*session_->mutex);
  session_->executable->reset(session_->state);
}

Model Model::session() const {
  return Model(std::make_shared<Session>(Session{.executable = session_->executable,
                                                 .traced_parameters = session_->traced_parameters,
                                                 .memory_limit = session_->memory_limit}));
}

Model model::Programs::with_fresh_state(std::shared_ptr<const Executable> executable,
                                        std::optional<int64_t> memory_limit) {
  return Model(std::make_shared<Model::Session>(
      Model::Session{.executable = std::move(executable), .memory_limit = memory_limit}));
}

std::optional<int64_t> model::Programs::memory_limit_of(const Model& model) {
  return model.session_->memory_limit;
}

const model::Executable& model::Programs::executable_of(const Model& model) {
  return *model.session_->executable;
}

void model::Programs::share_state(const std::map<std::string, Model>& models,
                                  const std::vector<std::string>& names) {
  if (names.empty()) return;
  const auto mutex = std::make_shared<std::mutex>();
  std::map<std::string, NamedTensors*> states;
  for (const auto& [program, model] : models) {
    states[program] = &model.session_->state;
    model.session_->mutex = mutex;
  }
  share_tensors(states, names);
}

void model::share_tensors(const std::map<std::string, NamedTensors*>& states,
                          const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    Tensor shared;
    for (const auto& [program, state] : states) {
      const auto own = std::ranges::find(*state, name, &NamedTensors::value_type::first);
      if (own == state->end()) continue;
      if (!shared.defined()) shared = own->second;
      check(lie_alike(shared, own->second),
            "expected the shared state '{}' to be {} with the strides {} in each program, but '{}' "
            "has {} with {}",
            excerpt(name), describe(shared), shared.strides(), excerpt(program),
            describe(own->second), own->second.strides());
      adopt(*state, own->second, shared);
    }
    check(shared.defined(), "no program has a buffer '{}' to share", excerpt(name));
  }
}

std::optional<Executor> model::executor_of(const LoadOptions& options) {
  check(!options.threads || !options.executor, "expected threads or an executor, but got both");
  return options.threads ? Executor(*options.threads) : options.executor;
}

std::string model::place_of(const std::filesystem::path& path) {
  constexpr size_t longest = 500;
  return excerpt(path.string(), longest);
}

}  // namespace wick
