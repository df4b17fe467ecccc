#include "wick/model/executable.h"

#include <unordered_map>

#include "wick/formats/bytes.h"
#include "wick/formats/stored_tensor.h"
#include "wick/model/importer.h"
#include "wick/model/input_layout.h"
#include "wick/ops/conversion.h"

namespace wick::model {
namespace {

/// Beyond this, the oldest is dropped.
constexpr size_t most_specialisations = 256;

formats::Program supported(formats::Program program) {
  check_supported(program.graph);
  return program;
}

}  // namespace

Executable::Executable(formats::Program program)
    : program_(supported(std::move(program))),
      signature_(program_),
      checker_(program_, signature_),
      first_(specialise(program_, signature_, checker_.examples())) {
  for (const formats::UserInput& input : program_.user_inputs) {
    orders_.push_back(exported_order(input));
  }
}

NamedTensors Executable::initial_state() const {
  std::unordered_map<const Storage*, std::shared_ptr<Storage>> copies;
  NamedTensors state;
  for (const size_t index : first_.state) {
    const formats::Weight& weight = program_.weights[index];
    const Tensor& saved = weight.tensor;
    std::shared_ptr<Storage>& copy = copies[saved.storage().get()];
    if (!copy) {
      const Buffer bytes = saved.storage()->buffer.value_or(Buffer());
      copy = formats::storage_of(formats::copy_bytes(formats::as_text(bytes)));
    }
    state.emplace_back(weight.name,
                       Tensor(copy, saved.dtype(), saved.sizes(), saved.strides(), saved.offset()));
  }
  return state;
}

Compiled Executable::compile_with_text() const {
  return specialise(program_, signature_, checker_.examples(), first_.state, {.keep_text = true})
      .compiled;
}

Argument Executable::run(std::span<const Tensor> inputs, const NamedTensors& state) const {
  const std::vector<int64_t> values = checker_.solve(inputs);
  if (sym::Bindings bindings = first_.bind(values); first_.compiled.accepts(bindings)) {
    return run(first_, std::move(bindings), inputs, state);
  }
  const Shared other = find_or_add_other(values);
  return run(*other, other->bind(values), inputs, state);
}

Executable::Shared Executable::find_other(const std::vector<int64_t>& values) const {
  const std::lock_guard lock(others_mutex_);
  for (const Shared& other : others_) {
    if (other->compiled.accepts(other->bind(values))) return other;
  }
  return nullptr;
}

Executable::Shared Executable::find_or_add_other(const std::vector<int64_t>& values) const {
  if (Shared other = find_other(values)) return other;
  // Calls that have their code go on meanwhile. Those that wait here may find it made.
  const std::lock_guard compiling(compile_mutex_);
  if (Shared other = find_other(values)) return other;
  Shared other = std::make_shared<const Specialisation>(
      specialise(program_, signature_, values, first_.state));
  check<UnsupportedError>(
      other->state == first_.state,
      "at these sizes the model writes to a weight that it otherwise only reads");
  const std::lock_guard lock(others_mutex_);
  if (others_.size() == most_specialisations) others_.pop_front();
  others_.push_back(other);
  return other;
}

bool Executable::passes_as_is(const Specialisation& code, std::span<const Tensor> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (program_.user_inputs[i].is_integer || !lies_in_order(inputs[i], orders_[i])) return false;
  }
  return code.state.empty() && code.mutated.empty();
}

Argument Executable::run(const Specialisation& code, sym::Bindings bindings,
                         std::span<const Tensor> inputs, const NamedTensors& state) const {
  if (passes_as_is(code, inputs)) return code.compiled.run(inputs, std::move(bindings));

  std::vector<Tensor> dense(inputs.begin(), inputs.end());
  std::vector<Tensor> operands;
  operands.reserve(inputs.size() + state.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!lies_in_order(inputs[i], orders_[i])) dense[i] = copy_in_order(inputs[i], orders_[i]);
    if (!program_.user_inputs[i].is_integer) operands.push_back(dense[i]);
  }
  for (const auto& [name, tensor] : state) operands.push_back(tensor);
  check_no_overlap(code, dense);

  Argument result = code.compiled.run(operands, std::move(bindings));
  for (const size_t i : code.mutated) {
    if (dense[i].storage() != inputs[i].storage()) copy_(inputs[i], dense[i]);
  }
  return result;
}

// Export traces its inputs as separate tensors, so a write to one must not show in another.
void Executable::check_no_overlap(const Specialisation& code,
                                  std::span<const Tensor> inputs) const {
  for (const size_t written : code.mutated) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (i == written || program_.user_inputs[i].is_integer) continue;
      check(!overlap(inputs[written], inputs[i]),
            "input '{}': the model writes to it, but it shares memory with input '{}'",
            this->inputs()[written].name, this->inputs()[i].name);
    }
  }
}

}  // namespace wick::model
