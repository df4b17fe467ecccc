#include "wick/model/executable.h"

#include <algorithm>
#include <unordered_map>

#include "wick/base/override.h"
#include "wick/compiler/plan/folded_constants.h"
#include "wick/model/importer.h"
#include "wick/model/input_layout.h"
#include "wick/ops/conversion.h"
#include "wick/ops/sizes.h"
#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/workers.h"
#include "wick/runtime/exec/workspace.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/recorder.h"
#include "wick/tensor/transfer.h"
#include "wick/tensor/write_protection.h"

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

formats::Program supported(formats::Program program) {
  check_supported(program.graph);
  return program;
}

}  // namespace

Executable::Executable(formats::Program program)
    : program_(supported(std::move(program))),
      signature_(program_),
      checker_(program_, signature_),
      folded_(std::make_shared<compiler::FoldedConstants>()),
      first_(
          specialise(program_, signature_, {checker_.examples()}, {}, {.folded = folded_.get()})) {}

Executable::~Executable() { runtime::free_idle_workspaces(); }

NamedTensors Executable::initial_state() const {
  std::unordered_map<const Storage*, std::shared_ptr<Storage>> copies;
  NamedTensors state;
  for (const size_t index : first_.state) {
    const formats::Weight& weight = program_.weights[index];
    const Tensor& saved = weight.tensor;
    std::shared_ptr<Storage>& copy = copies[saved.storage().get()];
    if (!copy) copy = copy_of(*saved.storage(), program_.device);
    state.emplace_back(weight.name,
                       Tensor(copy, saved.dtype(), saved.sizes(), saved.strides(), saved.offset()));
  }
  return state;
}

void Executable::reset(const NamedTensors& state) const {
  for (size_t i = 0; i < state.size(); ++i) {
    const Buffer saved =
        program_.weights[first_.state[i]].tensor.storage()->buffer.value_or(Buffer());
    runtime::copy_memory(program_.device,
                         state[i].second.storage()->buffer.value_or(Buffer()).data(), Device::Cpu,
                         saved.data(), saved.size());
    saved.release_pages();
  }
}

Compiled Executable::compile_with_text(const compiler::Target* target) const {
  const runtime::ExecutorScope scope(program_.executor);
  return specialise(program_, signature_, {checker_.examples()}, first_.state,
                    {.keep_text = true, .target = target})
      .compiled;
}

std::vector<Tensor> Executable::converted(std::vector<Tensor> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& info = checker_.inputs()[i];
    Tensor& x = inputs[i];
    if (!x.defined() || x.is_number() || !is_converted(x.dtype(), info.dtype)) continue;
    // Converting back would round the elements that the model left alone, or wrap those it wrote.
    check(
        std::ranges::count(first_.mutated, i) == 0,
        "input '{}': expected {}, but got {}, which is not converted since the model writes to it",
        info.name, info.dtype, x.dtype());
    x = write_protected(to(x, info.dtype), fmt::format("an input converted from {}", x.dtype()));
  }
  return inputs;
}

Argument Executable::run(std::span<const Tensor> inputs, const NamedTensors& state) const {
  Example call{checker_.solve(inputs)};
  if (sym::Bindings bindings = first_.bind(call.values); first_.compiled.accepts(bindings)) {
    return run(first_, std::move(bindings), std::move(call), inputs, state);
  }
  const Shared other = find_or_add_other(call);
  return run(*other, other->bind(call.values), call, inputs, state);
}

Executable::Shared Executable::find_or_add_other(const Example& call) const {
  const TraceKey key = key_of(call.aliases);
  if (Shared other = others_.find(key, call.values)) return other;
  // Calls that have their code go on meanwhile. Those that wait here may find it made.
  const std::lock_guard compiling(compile_mutex_);
  if (Shared other = others_.find(key, call.values)) return other;
  Specialisation other =
      specialise(program_, signature_, call, first_.state, {.folded = folded_.get()});
  check<UnsupportedError>(
      other.state == first_.state,
      "at these sizes the model writes to a weight that it otherwise only reads");
  return others_.add(key, std::move(other));
}

bool Executable::passes_as_is(const Specialisation& code, std::span<const Tensor> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (program_.user_inputs[i].is_integer || !lies_in_order(inputs[i], order_of(i))) return false;
  }
  return code.state.empty() && code.mutated.empty();
}

Argument Executable::run(const Specialisation& code, sym::Bindings bindings, Example call,
                         std::span<const Tensor> inputs, const NamedTensors& state) const {
  if (passes_as_is(code, inputs)) return code.compiled.run(inputs, std::move(bindings));

  for (const size_t i : code.mutated) {
    const Storage& storage = *inputs[i].storage();
    if (!is_write_protected(storage)) continue;
    within(fmt::format("input '{}'", checker_.inputs()[i].name), [&] { check_writable(storage); });
  }

  const Overlap overlap = overlap_of(code, inputs, state);
  const auto block_of = [&](size_t operand) -> const Tensor* {
    const auto alias = std::ranges::find(overlap.aliases, operand, &Alias::operand);
    return alias == overlap.aliases.end() ? nullptr : &overlap.blocks[alias->block];
  };
  std::vector<Tensor> operands;
  std::vector<std::pair<Tensor, Tensor>> written_copies;
  operands.reserve(inputs.size() + state.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (program_.user_inputs[i].is_integer) continue;
    if (const Tensor* block = block_of(i)) {
      operands.push_back(*block);
    } else if (lies_in_order(inputs[i], order_of(i))) {
      operands.push_back(inputs[i]);
    } else {
      operands.push_back(copy_in_order(inputs[i], order_of(i)));
      if (std::ranges::count(code.mutated, i) > 0)
        written_copies.emplace_back(inputs[i], operands.back());
    }
  }
  for (size_t i = 0; i < state.size(); ++i) {
    const Tensor* block = block_of(inputs.size() + i);
    operands.push_back(block != nullptr ? *block : state[i].second);
  }

  Argument result;
  if (overlap.aliases.empty()) {
    result = code.compiled.run(operands, std::move(bindings));
  } else {
    call.values.insert(call.values.end(), overlap.values.begin(), overlap.values.end());
    call.aliases = overlap.aliases;
    const Shared aliased = find_or_add_other(call);
    result = aliased->compiled.run(operands, aliased->bind(call.values));
  }
  for (const auto& [input, copy] : written_copies) copy_(input, copy);
  return result;
}

Overlap Executable::overlap_of(const Specialisation& code, std::span<const Tensor> inputs,
                               const NamedTensors& state) const {
  if (code.mutated.empty() && state.empty()) return {};
  std::vector<Operand> operands(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!program_.user_inputs[i].is_integer)
      operands[i] = {inputs[i], std::ranges::count(code.mutated, i) > 0, &order_of(i)};
  }
  for (const auto& [name, tensor] : state) operands.push_back({tensor, true});
  return find_overlap(operands);
}

Argument Executable::trace(std::span<const Tensor> inputs, const NamedTensors& replaced) const {
  checker_.require_valid(inputs);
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
  for (const size_t i : first_.mutated) {
    const auto written = values[program_.user_inputs[i].position].to<Tensor>();
    if (!written.is_alias_of(inputs[i])) copy_(inputs[i], written);
  }
  return leaves;
}

}  // namespace wick::model
