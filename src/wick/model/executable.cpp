#include "wick/model/executable.h"

#include <algorithm>
#include <unordered_map>

#include "wick/base/error.h"
#include "wick/model/input_layout.h"
#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/workspace.h"
#include "wick/tensor/transfer.h"
#include "wick/tensor/write_protection.h"

namespace wick::model {

Executable::~Executable() { runtime::free_idle_workspaces(); }

NamedTensors Executable::initial_state() const {
  std::unordered_map<const Storage*, std::shared_ptr<Storage>> copies;
  NamedTensors state;
  for (const auto& [name, saved] : parts_.state) {
    std::shared_ptr<Storage>& copy = copies[saved.storage().get()];
    if (!copy) copy = copy_of(*saved.storage(), checker().device());
    state.emplace_back(name,
                       Tensor(copy, saved.dtype(), saved.sizes(), saved.strides(), saved.offset()));
  }
  return state;
}

void Executable::reset(const NamedTensors& state) const {
  for (size_t i = 0; i < state.size(); ++i) {
    const Buffer saved = parts_.state[i].second.storage()->buffer.value_or(Buffer());
    runtime::copy_memory(checker().device(),
                         state[i].second.storage()->buffer.value_or(Buffer()).data(), Device::Cpu,
                         saved.data(), saved.size());
    saved.release_pages();
  }
}

std::vector<Tensor> Executable::converted(std::vector<Tensor> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& info = checker().inputs()[i];
    Tensor& x = inputs[i];
    if (!x.defined() || x.is_number() || !is_converted(x.dtype(), info.dtype)) continue;
    // Converting back would round the elements that the model left alone, or wrap those it wrote.
    check(
        std::ranges::count(first().mutated, i) == 0,
        "input '{}': expected {}, but got {}, which is not converted since the model writes to it",
        info.name, info.dtype, x.dtype());
    x = write_protected(convert(x, info.dtype),
                        fmt::format("an input converted from {}", x.dtype()));
  }
  return inputs;
}

Tensor Executable::copy_in_order(const Tensor& tensor, const DimOrder& order) const {
  Tensor result = empty_in_order(tensor, order);
  copy(result, tensor);
  return result;
}

Argument Executable::run(std::span<const Tensor> inputs, const NamedTensors& state) const {
  Example call{checker().solve(inputs)};
  if (sym::Bindings bindings = first().bind(call.values); first().compiled.accepts(bindings)) {
    return run(first(), std::move(bindings), std::move(call), inputs, state);
  }
  const Shared other = other_for(call);
  return run(*other, other->bind(call.values), call, inputs, state);
}

bool Executable::passes_as_is(const Specialisation& code, std::span<const Tensor> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (checker().is_integer(i) || !lies_in_order(inputs[i], order_of(i))) return false;
  }
  return code.state.empty() && code.mutated.empty();
}

Argument Executable::run(const Specialisation& code, sym::Bindings bindings, Example call,
                         std::span<const Tensor> inputs, const NamedTensors& state) const {
  if (passes_as_is(code, inputs)) return code.compiled.run(inputs, std::move(bindings));

  for (const size_t i : code.mutated) {
    const Storage& storage = *inputs[i].storage();
    if (!is_write_protected(storage)) continue;
    within(fmt::format("input '{}'", checker().inputs()[i].name), [&] { check_writable(storage); });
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
    if (checker().is_integer(i)) continue;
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
    const Shared aliased = other_for(call);
    result = aliased->compiled.run(operands, aliased->bind(call.values));
  }
  for (const auto& [input, written] : written_copies) copy(input, written);
  return result;
}

Overlap Executable::overlap_of(const Specialisation& code, std::span<const Tensor> inputs,
                               const NamedTensors& state) const {
  if (code.mutated.empty() && state.empty()) return {};
  std::vector<Operand> operands(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!checker().is_integer(i))
      operands[i] = {inputs[i], std::ranges::count(code.mutated, i) > 0, &order_of(i)};
  }
  for (const auto& [name, tensor] : state) operands.push_back({tensor, true});
  return find_overlap(operands);
}

}  // namespace wick::model
