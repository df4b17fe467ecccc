#include "wick/model/traced_executable.h"

#include <algorithm>

#include "wick/base/override.h"
#include "wick/formats/pt2/extra_files.h"
#include "wick/model/importer.h"
#include "wick/model/missing.h"
#include "wick/model/sample_inputs.h"
#include "wick/ops/conversion.h"
#include "wick/ops/sizes.h"
#include "wick/runtime/exec/workers.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/recorder.h"

namespace wick::model {
namespace {

TraceKey key_of(const std::vector<Alias>& aliases) {
  TraceKey key;
  for (const auto& [operand, block, is_mirrored, strides] : aliases) {
    key.add(operand, block, is_mirrored, strides.size());
    for (const int64_t stride : strides) key.add(stride);
  }
  return key;
}

InputChecker checker_of(const formats::Program& program, const Signature& signature) {
  SymbolicInputs symbolic = read_symbolic_inputs(program, signature);
  std::vector<ExportedInput> exported;
  for (size_t i = 0; const formats::UserInput& input : program.user_inputs) {
    const Shape sizes = input.is_integer ? Shape() : symbolic.sizes[i];
    exported.push_back({{signature.input_names[i++], input.dtype, sizes}, input.order});
    for (const formats::Extent& size : input.sizes) exported.back().example.push_back(size.example);
  }
  return {std::move(exported), std::move(symbolic), program.device};
}

/// With every weight that lies in the storage of one.
std::vector<size_t> shared_weights(const formats::Program& program) {
  std::vector<Tensor> named;
  for (const formats::Weight& weight : program.weights) {
    if (std::ranges::count(program.shared_state, weight.name) > 0) named.push_back(weight.tensor);
  }
  std::vector<size_t> shared;
  for (size_t i = 0; i < program.weights.size(); ++i) {
    const auto is_alias = [&](const Tensor& x) { return x.is_alias_of(program.weights[i].tensor); };
    if (std::ranges::any_of(named, is_alias)) shared.push_back(i);
  }
  return shared;
}

}  // namespace

Executable::Parts compile_first(const formats::Program& program, const Trace::Options& options) {
  check_supported(program.graph);
  Signature signature = signature_of(program);
  InputChecker checker = checker_of(program, signature);
  Specialisation first =
      specialise(program, signature, {checker.examples()}, shared_weights(program), options);
  NamedTensors state;
  for (const size_t index : first.state)
    state.emplace_back(program.weights[index].name, program.weights[index].tensor);
  return {std::move(signature), std::move(checker), std::move(state), std::move(first),
          program.executor};
}

Specialisation specialise_other(const formats::Program& program, const Signature& signature,
                                const Specialisation& first, const Example& call,
                                const Trace::Options& options) {
  Specialisation other = specialise(program, signature, call, first.state, options);
  check<UnsupportedError>(
      other.state == first.state,
      "at these sizes the model writes to a weight that it otherwise only reads");
  return other;
}

TracedExecutable::TracedExecutable(formats::Program program, std::shared_ptr<PackedWeights> packed)
    : Executable(compile_first(program, {.folded = &packed->folded})),
      program_(std::move(program)),
      packed_(std::move(packed)) {}

Compiled TracedExecutable::compile_with_text(const compiler::Target* target) const {
  const runtime::ExecutorScope scope(program_.executor);
  return specialise(program_, signature(), {checker().examples()}, first().state,
                    {.keep_text = true, .target = target})
      .compiled;
}

Executable::Shared TracedExecutable::other_for(const Example& call) const {
  const TraceKey key = key_of(call.aliases);
  if (Shared other = others_.find(key, call.values)) return other;
  // Calls that have their code go on meanwhile. Those that wait here may find it made.
  const std::lock_guard compiling(packed_->compiling);
  if (Shared other = others_.find(key, call.values)) return other;
  return others_.add(
      key, specialise_other(program_, signature(), first(), call, {.folded = &packed_->folded}));
}

void TracedExecutable::copy(const Tensor& destination, const Tensor& source) const {
  copy_(destination, source);
}

Tensor TracedExecutable::convert(const Tensor& tensor, DType dtype) const {
  return to(tensor, dtype);
}

Argument TracedExecutable::trace(std::span<const Tensor> inputs,
                                 const NamedTensors& replaced) const {
  checker().require_valid(inputs, [](const Tensor& x) { return item(x).to_sym(); });
  Recorder& recorder = Recorder::current();
  const Override device(recorder.device, program_.device);
  Argument::List values(program_.graph.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const formats::UserInput& input = program_.user_inputs[i];
    // The graph's views rely on the exported order.
    values[input.position] = input.is_integer ? Argument(item(inputs[i]))
                             : is_dense(inputs[i], input.order)
                                 ? inputs[i]
                                 : prim::with_order(inputs[i], input.order);
  }
  for (const formats::Weight& weight : program_.weights) {
    const auto given = std::ranges::find(replaced, weight.name, &NamedTensors::value_type::first);
    if (given == replaced.end() && recorder.find(weight.tensor) == nullptr)
      recorder.declare_constant(weight.tensor);
    values[weight.position] = given == replaced.end() ? weight.tensor : given->second;
  }
  Argument::List leaves = replay(program_, values);
  for (const size_t i : first().mutated) {
    const auto written = values[program_.user_inputs[i].position].to<Tensor>();
    if (!written.is_alias_of(inputs[i])) copy_(inputs[i], written);
  }
  return leaves;
}

std::optional<Call> TracedExecutable::sample_inputs() const {
  if (program_.sample_inputs.size() == 0) return std::nullopt;
  return read_sample_inputs(program_);
}

std::map<std::string, std::string> TracedExecutable::extra_files() const {
  if (program_.archive.size() == 0) return {};
  return formats::read_extra_files(program_.archive);
}

}  // namespace wick::model
