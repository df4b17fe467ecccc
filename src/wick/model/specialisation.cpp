#include "wick/model/specialisation.h"

#include <algorithm>
#include <optional>

#include "wick/model/importer.h"
#include "wick/model/input_layout.h"
#include "wick/model/symbolic_inputs.h"
#include "wick/ops/conversion.h"
#include "wick/sym/assumptions.h"

namespace wick::model {
namespace {

using formats::Program;

/// A value for each of the graph's inputs.
Argument::List declare_inputs(Trace& trace, const Program& program, const SymbolicInputs& symbolic,
                              const std::vector<size_t>& state) {
  Argument::List inputs(program.graph.inputs.size());
  for (size_t i = 0; i < program.user_inputs.size(); ++i) {
    const formats::UserInput& input = program.user_inputs[i];
    const Shape& sizes = symbolic.sizes[i];
    inputs[input.position] =
        input.is_integer
            ? Argument(sizes[0])
            : trace.input(input.dtype, sizes, dense_strides(sizes, exported_order(input)));
  }
  for (size_t i = 0; i < program.weights.size(); ++i) {
    const formats::Weight& weight = program.weights[i];
    if (std::ranges::binary_search(state, i)) {
      trace.input(weight.tensor);
    } else {
      trace.constant(weight.tensor);
    }
    inputs[weight.position] = weight.tensor;
  }
  return inputs;
}

/// A decomposed graph returns the new values of its inputs, and leaves storing them to its caller.
void store_mutations(const Program& program, const Argument::List& inputs,
                     const Argument::List& outputs) {
  std::vector<Tensor> values;  // Copied first, since one may be a view of another's destination.
  values.reserve(program.mutations.size());
  for (const formats::Mutation& mutation : program.mutations) {
    values.push_back(clone(outputs[mutation.output].to<Tensor>()));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    copy_(inputs[program.mutations[i].input].to<Tensor>(), values[i]);
  }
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
    const std::string& name = signature.result_names()[i];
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
                                      const std::vector<int64_t>& examples,
                                      std::vector<size_t>& state, Trace::Options options) {
  sym::Assumptions assumptions(sym::Assumptions::Outer::Ignore);
  const SymbolicInputs symbolic = read_symbolic_inputs(program, signature, examples);
  for (const Condition& condition : symbolic.conditions) assumptions.assume(condition.holds);

  Trace trace(options);
  const Argument::List inputs = declare_inputs(trace, program, symbolic, state);
  const Argument::List outputs = replay(program.graph, inputs);
  store_mutations(program, inputs, outputs);

  if (const auto written = written_weights(trace, program);
      !std::ranges::includes(state, written)) {
    std::vector<size_t> all;
    std::ranges::set_union(state, written, std::back_inserter(all));
    state = std::move(all);
    return std::nullopt;
  }
  std::vector<size_t> mutated = written_inputs(trace, program, inputs);
  Argument::List leaves;
  for (const size_t output : program.result_leaves) leaves.push_back(outputs[output]);
  return Specialisation{trace.compile(leaves), symbolic.symbols, state, std::move(mutated),
                        describe_outputs(signature, leaves)};
}

}  // namespace

sym::Bindings Specialisation::bind(const std::vector<int64_t>& values) const {
  sym::Bindings bindings;
  for (size_t i = 0; i < values.size(); ++i) bindings.bind(symbols[i], values[i]);
  return bindings;
}

// An undecomposed graph writes through views and in-place operators, with no word of it in its
// signature. Only a trace finds those writes.
Specialisation specialise(const Program& program, const Signature& signature,
                          const std::vector<int64_t>& examples, std::vector<size_t> state,
                          Trace::Options options) {
  while (true) {
    if (auto result = attempt(program, signature, examples, state, options)) return *result;
  }
}

}  // namespace wick::model
