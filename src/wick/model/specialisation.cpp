#include "wick/model/specialisation.h"

#include <algorithm>
#include <optional>

#include "wick/model/importer.h"
#include "wick/model/precision.h"
#include "wick/model/symbolic_inputs.h"
#include "wick/model/trimming.h"
#include "wick/sym/assumptions.h"

namespace wick::model {
namespace {

using formats::Program;

/// The blocks of memory that aliases share, with symbolic lengths and offsets.
class Blocks {
 public:
  /// Adds its symbols to those of the sizes.
  Blocks(const Example& example, std::vector<Sym>& symbols) : aliases_(example.aliases) {
    const size_t count = example.values.size() - symbols.size() - aliases_.size();
    const auto add = [&](const std::string& name) {
      return symbols.emplace_back(Sym::symbol(name, {.min = 0}, example.values[symbols.size()]));
    };
    for (size_t i = 0; i < count; ++i) lengths_.push_back(add(fmt::format("length{}", i)));
    for (size_t i = 0; i < aliases_.size(); ++i) offsets_.push_back(add(fmt::format("start{}", i)));
    storages_.resize(count);
  }

  /// If the operand is an alias, declares its block as the next input, and returns its view of it.
  std::optional<Tensor> declare(Trace& trace, size_t operand, DType dtype, const Shape& sizes,
                                const Shape& dense) {
    const auto alias = std::ranges::find(aliases_, operand, &Alias::operand);
    if (alias == aliases_.end()) return std::nullopt;
    const Sym& length = lengths_[alias->block];
    std::shared_ptr<Storage>& storage = storages_[alias->block];
    if (!storage) storage = std::make_shared<Storage>(Storage{.bytes = length * size_of(dtype)});
    trace.input(Tensor(storage, dtype, {length}, {1}));
    const Shape strides(alias->strides.begin(), alias->strides.end());
    return Tensor(storage, dtype, sizes, strides.empty() ? dense : strides,
                  offsets_[alias - aliases_.begin()])
        .mirrored(alias->is_mirrored);
  }

 private:
  const std::vector<Alias>& aliases_;
  Shape lengths_;
  Shape offsets_;
  std::vector<std::shared_ptr<Storage>> storages_;
};

/// A value for each of the graph's inputs.
Argument::List declare_inputs(Trace& trace, const Program& program, const SymbolicInputs& symbolic,
                              const std::vector<size_t>& state, Blocks blocks) {
  Argument::List inputs(program.graph.inputs.size());
  size_t operand = 0;
  for (const formats::UserInput& input : program.user_inputs) {
    const Shape& sizes = symbolic.sizes[operand];
    if (input.is_integer) {
      inputs[input.position] = sizes[0];
    } else {
      const Shape strides = dense_strides(sizes, input.order);
      const auto view = blocks.declare(trace, operand, input.dtype, sizes, strides);
      inputs[input.position] = view ? *view : trace.input(input.dtype, sizes, strides);
    }
    ++operand;
  }
  for (size_t i = 0; i < program.weights.size(); ++i) {
    Tensor weight = program.weights[i].tensor;
    if (!std::ranges::binary_search(state, i)) {
      trace.constant(weight);
    } else if (auto view = blocks.declare(trace, operand++, weight.dtype(), weight.sizes(), {})) {
      weight = *view;
    } else {
      trace.input(weight);
    }
    inputs[program.weights[i].position] = weight;
  }
  return inputs;
}

std::vector<size_t> written_weights(const Trace& trace, const Program& program) {
  std::vector<size_t> written;
  for (size_t i = 0; i < program.weights.size(); ++i) {
    if (trace.is_written(program.weights[i].tensor)) written.push_back(i);
  }
  return written;
}

std::vector<size_t> written_inputs(const Trace& trace, const Program& program,
                                   const Argument::List& inputs) {
  std::vector<size_t> written;
  for (size_t i = 0; i < program.user_inputs.size(); ++i) {
    const auto* tensor = inputs[program.user_inputs[i].position].get_if<Tensor>();
    if (tensor != nullptr && trace.is_written(*tensor)) written.push_back(i);
  }
  return written;
}

std::vector<TensorInfo> describe_outputs(const Signature& signature, const Argument::List& leaves) {
  std::vector<TensorInfo> outputs;
  for (size_t i = 0; i < leaves.size(); ++i) {
    const std::string& name = signature.result_names[i];
    if (const auto* tensor = leaves[i].get_if<Tensor>()) {
      outputs.push_back({name, tensor->dtype(), tensor->sizes()});
    } else if (const auto* number = leaves[i].get_if<Scalar>()) {
      outputs.push_back({name, number->dtype(), {}});
    }
  }
  return outputs;
}

/// Gives up, and extends `state`, if the graph writes to a weight that was taken as a constant.
std::optional<Specialisation> attempt(const Program& program, const Signature& signature,
                                      const Example& example, std::vector<size_t>& state,
                                      Trace::Options options) {
  sym::Assumptions assumptions(sym::Assumptions::Outer::Ignore);
  SymbolicInputs symbolic = read_symbolic_inputs(program, signature, example.values);
  for (const Condition& condition : symbolic.conditions) assumptions.assume(condition.holds);

  options.generator = program.generator;
  options.device = program.device;
  options.precision = program.precision;
  options.kept_in_float32 = weights_kept_in_float32(program);
  Trace trace(std::move(options));
  const Argument::List inputs =
      declare_inputs(trace, program, symbolic, state, Blocks(example, symbolic.symbols));
  const Argument::List leaves = trimmed(replay(program, inputs));

  if (const auto written = written_weights(trace, program);
      !std::ranges::includes(state, written)) {
    std::vector<size_t> all;
    std::ranges::set_union(state, written, std::back_inserter(all));
    state = std::move(all);
    return std::nullopt;
  }
  std::vector<size_t> mutated = written_inputs(trace, program, inputs);
  return Specialisation{{trace.compile(leaves), symbolic.symbols},
                        state,
                        std::move(mutated),
                        describe_outputs(signature, leaves)};
}

}  // namespace

// An undecomposed graph writes through views and in-place operators, with no word of it in its
// signature. Only a trace finds those writes.
Specialisation specialise(const Program& program, const Signature& signature,
                          const Example& example, std::vector<size_t> state,
                          const Trace::Options& options) {
  while (true) {
    if (auto result = attempt(program, signature, example, state, options)) return *result;
  }
}

}  // namespace wick::model
