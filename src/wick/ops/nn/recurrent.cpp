// Recurrent layers and their cells.
#include "wick/ops/activations.h"
#include "wick/ops/dropout.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/tensor/control_flow.h"

namespace wick {
namespace {

/// Those of one layer in one direction.
struct Weights {
  Tensor input;
  Tensor hidden;
  OptionalTensor input_bias;
  OptionalTensor hidden_bias;
  OptionalTensor projection;
};

/// Under autocast a state stays in float32 beside weights of a half type, and so do the results
/// that it flows into. Only the products are narrow.
Tensor weighted(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {}) {
  const bool narrows = x.dtype() == compute_type(weight.dtype());
  return linear(narrows ? cast_to(x, weight.dtype()) : x, weight, bias);
}

/// A state is the hidden tensor, and for an LSTM the memory after it.
struct Cell {
  int64_t gates;
  size_t state_count;
  /// The next state, from the input's and the hidden tensor's shares of each gate.
  Tensors (*update)(const Tensors& from_input, const Tensors& from_hidden, const Tensors& state);

  void check_state(const Tensors& state, const Sym& batch, const Weights& weights) const {
    check(state.size() == state_count, "expected {} state tensors, but got {}", state_count,
          state.size());
    check_rank(weights.input, 2, "the input weight");
    check_rank(weights.hidden, 2, "the hidden weight");
    require_sizes(state.front(), {batch, weights.hidden.size(1)}, "the hidden state");
    require_sizes(state.back(), {batch, weights.input.size(0) / gates}, "the state");
    require(weights.hidden.size(0) == weights.input.size(0),
            "the weights' sizes {} and {} do not agree", weights.input.sizes(),
            weights.hidden.sizes());
  }

  /// Half types round after each operation, as in ATen, unless `rounds_once`.
  Tensors step(const Tensor& projected, const Tensors& state, const Weights& weights,
               bool rounds_once = false) const {
    const auto by_gate = [&](const Tensor& x) {
      return unbind(unflatten(rounds_once ? widen(x) : x, 1, {gates, -1}), 1);
    };
    const Tensor from_hidden = weighted(state[0], weights.hidden, weights.hidden_bias);
    Tensors next = update(by_gate(projected), by_gate(from_hidden), state);
    if (rounds_once) {
      for (Tensor& x : next) x = cast_to(x, state.back().dtype());
    }
    if (weights.projection) next[0] = weighted(next[0], *weights.projection);
    return next;
  }
};

template <const UnaryOp& Activation>
constexpr Cell elman{1, 1, [](const Tensors& x, const Tensors& h, const Tensors& /*state*/) {
                       return Tensors{Activation(x[0] + h[0])};
                     }};

constexpr Cell gated{3, 1, [](const Tensors& x, const Tensors& h, const Tensors& state) {
                       const Tensor fresh = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
                       return Tensors{fresh + sigmoid(x[1] + h[1]) * (state[0] - fresh)};
                     }};

constexpr Cell long_short_term{4, 2, [](const Tensors& x, const Tensors& h, const Tensors& state) {
                                 const Tensor memory = sigmoid(x[1] + h[1]) * state[1] +
                                                       sigmoid(x[0] + h[0]) * tanh(x[2] + h[2]);
                                 return Tensors{sigmoid(x[3] + h[3]) * tanh(memory), memory};
                               }};

/// The last state over [time, batch, features], and then the hidden tensor at each time.
Tensors sweep(const Cell& cell, const Tensor& x, const Tensors& state, const Weights& weights,
              bool backwards) {
  cell.check_state(state, x.size(1), weights);
  // The input's share of the gates is one large product, outside the loop.
  const Tensor projected = weighted(x, weights.input, weights.input_bias);
  const Sym& steps = x.size(0);
  // ATen gives such a layer to oneDNN, whose gates are in float32.
  const bool rounds_once =
      cell.state_count == 2 && !weights.projection && state.back().dtype() == projected.dtype();
  Tensors results = prim::loop(steps, state, [&](const Sym& step, const Tensors& current) {
    const Tensors next = cell.step(select(projected, 0, backwards ? steps - 1 - step : step),
                                   current, weights, rounds_once);
    // A loop carries one dtype, but a float32 hidden tensor may be followed by narrow ones.
    return joined(replaced(next, 0, cast_to(next[0], current[0].dtype())), {next[0]});
  });
  results[0] = cast_to(results[0], results.back().dtype());
  if (backwards) results.back() = flip(results.back(), {0});
  return results;
}

/// The last layer's output, and then each part of the state, stacked by layer and direction.
template <const Cell& Kind>
Tensors run_layers(const Tensor& input, const Tensors& initial, const Tensors& parameters,
                   bool has_biases, int64_t layers, double dropout_p, bool train,
                   bool bidirectional, bool batch_first) {
  check_rank(input, 3, "input");
  Tensor x = batch_first ? transpose(input, 0, 1) : input;
  require(x.size(0) > 0, "expected a sequence of at least 1 step, but got sizes {}", input.sizes());
  check(layers > 0 && layers <= std::ssize(parameters),
        "expected at least 1 layer, each with parameters, but got {} layers and {} parameters",
        layers, parameters.size());
  const int64_t directions = bidirectional ? 2 : 1;
  const int64_t sweeps = layers * directions;
  const int64_t plain_count = has_biases ? 4 : 2;
  const bool projects =
      Kind.state_count == 2 && std::ssize(parameters) == sweeps * (plain_count + 1);
  check(projects || std::ssize(parameters) == sweeps * plain_count,
        "expected {} parameters for {} layers, but got {}", sweeps * plain_count, layers,
        parameters.size());
  for (const Tensor& part : initial) {
    check_rank(part, 3, "the state");
    require(part.size(0) == sweeps, "expected {} states, but got sizes {}", sweeps, part.sizes());
  }

  auto next = parameters.begin();
  const auto take_if = [&](bool present) {
    return present ? OptionalTensor(*next++) : std::nullopt;
  };
  std::vector<Tensors> finals(initial.size());
  for (int64_t layer = 0; layer < layers; ++layer) {
    if (layer > 0) x = dropout(x, dropout_p, train);
    Tensors outputs;
    for (int64_t direction = 0; direction < directions; ++direction) {
      const Weights weights{*take_if(true), *take_if(true), take_if(has_biases),
                            take_if(has_biases), take_if(projects)};
      Tensors state;
      for (const Tensor& part : initial)
        state.push_back(select(part, 0, layer * directions + direction));
      const Tensors results = sweep(Kind, x, state, weights, direction == 1);
      for (size_t i = 0; i < finals.size(); ++i) finals[i].push_back(results[i]);
      outputs.push_back(results.back());
    }
    x = cat(outputs, 2);
  }
  Tensors results{batch_first ? transpose(x, 0, 1) : x};
  for (const Tensors& parts : finals) results.push_back(stack(parts));
  return results;
}

template <const Cell& Kind>
Argument run_cell(const Tensor& x, const Tensors& state, const Tensor& input_weight,
                  const Tensor& hidden_weight, const OptionalTensor& input_bias,
                  const OptionalTensor& hidden_bias) {
  check_rank(x, 2, "input");
  const Weights weights{input_weight, hidden_weight, input_bias, hidden_bias};
  Kind.check_state(state, x.size(0), weights);
  const Tensors next = Kind.step(linear(x, input_weight, input_bias), state, weights);
  return next.size() == 1 ? Argument(next[0]) : Argument(next);
}

using LayersOp = Op<decltype(run_layers<gated>)>;
using CellOp = Op<decltype(run_cell<gated>)>;

const LayersOp lstm{
    "lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float "
    "dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor, Tensor)",
    KeepOrder | AutocastRecurrent, run_layers<long_short_term>};
const LayersOp gru{
    "gru.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float "
    "dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)",
    KeepOrder | AutocastRecurrent, run_layers<gated>};
const LayersOp rnn_tanh{
    "rnn_tanh.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, "
    "float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)",
    KeepOrder | AutocastRecurrent, run_layers<elman<tanh>>};
const LayersOp rnn_relu{
    "rnn_relu.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, "
    "float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)",
    KeepOrder | AutocastRecurrent, run_layers<elman<relu>>};

const CellOp lstm_cell{
    "lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? "
    "b_hh=None) -> (Tensor, Tensor)",
    AutocastRecurrent, run_cell<long_short_term>};
const CellOp gru_cell{
    "gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? "
    "b_hh=None) -> Tensor",
    AutocastRecurrent, run_cell<gated>};
const CellOp rnn_tanh_cell{
    "rnn_tanh_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? "
    "b_hh=None) -> Tensor",
    AutocastRecurrent, run_cell<elman<tanh>>};
const CellOp rnn_relu_cell{
    "rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? "
    "b_hh=None) -> Tensor",
    AutocastRecurrent, run_cell<elman<relu>>};

}  // namespace
}  // namespace wick
