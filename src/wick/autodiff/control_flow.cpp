#include "wick/autodiff/control_flow.h"

#include <algorithm>

#include "wick/autodiff/gradient.h"
#include "wick/autodiff/reverse_pass.h"
#include "wick/tensor/control_flow.h"
#include "wick/tensor/primitives.h"

namespace wick::autodiff {
namespace {

Tensor wrap(Expr x) { return Recorder::current().wrap(x.value); }
Expr read(const Tensor& x) { return {Recorder::current().read(x)}; }

Tensor row(const Tensor& rows, const Sym& position) {
  return rows.restride({rows.sizes().begin() + 1, rows.sizes().end()},
                       {rows.strides().begin() + 1, rows.strides().end()},
                       rows.offset() + position * rows.stride(0));
}

/// A host step seen from inside a new region, into which its own regions can be played.
class Step {
 public:
  Step(Expr step, const ResultGradients& gradients)
      : of_results(step.node().as<ir::Host>()->results.size()) {
    for (const ir::Value input : step.node().inputs) inputs.push_back(wrap({input}));
    for (const auto& [position, gradient] : gradients) of_results[position] = wrap(gradient);
  }

  /// The region's outputs. `value_of` gives each of the step's inputs.
  static std::vector<Expr> play(const ir::Region& region, size_t parameters,
                                const std::function<Expr(size_t)>& value_of) {
    const ir::Graph& source = *region.graph;
    const std::vector<bool> live = ir::live_nodes(source);
    std::vector<ir::Value> played(source.size());
    for (ir::Value value = 0; value < source.size(); ++value) {
      if (!live[value]) continue;
      ir::Node node = source[value];
      for (ir::Value& input : node.inputs) input = played[input];
      if (const auto* input = node.as<ir::Input>()) {
        const auto slot = static_cast<size_t>(input->slot);
        const Expr given = value_of(slot < parameters ? slot : region.captures[slot - parameters]);
        played[value] = reshape(given, node.sizes).value;
      } else {
        played[value] = graph().add(std::move(node));
      }
    }
    for (const sym::Assertion& assertion : source.assertions) sym::add_assertion(assertion);
    std::vector<Expr> outputs;
    for (const ir::Output& output : source.outputs) outputs.push_back({played[output.value]});
    return outputs;
  }

  /// The gradients of the inputs at `wanted`, from those of the region's outputs.
  static std::vector<Expr> pull_back(const ir::Region& region, size_t parameters,
                                     const Tensors& inputs, const Tensors& gradients,
                                     const std::vector<size_t>& wanted) {
    std::vector<Expr> sources;
    for (const size_t i : wanted)
      sources.push_back(mark(read(inputs[i]), {read(inputs[i])}, identity_rule()));
    const std::vector<Expr> outputs = play(region, parameters, [&](size_t i) {
      const auto found = std::ranges::find(wanted, i);
      return found == wanted.end() ? read(inputs[i]) : sources[found - wanted.begin()];
    });
    std::vector<Seed> seeds;
    for (size_t i = 0; i < outputs.size(); ++i) {
      // Outside, a size in which branches differ is a symbol.
      const Shape& sizes = outputs[i].sizes();
      if (gradients[i].defined())
        seeds.push_back({outputs[i], view(read(gradients[i]), sizes, sym::axes_of(sizes))});
    }
    return reverse_pass(seeds, sources);
  }

  Tensors inputs;
  /// Undefined for a result that has no gradient.
  Tensors of_results;
};

Tensors wrap_all(const std::vector<Expr>& values) {
  Tensors tensors;
  std::ranges::transform(values, std::back_inserter(tensors), wrap);
  return tensors;
}

Tensors branch_gradients(const ir::Branch& branch, const Step& step,
                         const std::vector<size_t>& wanted) {
  const auto through = [&](const ir::Region& region) {
    return
        [&] { return wrap_all(Step::pull_back(region, 0, step.inputs, step.of_results, wanted)); };
  };
  return prim::branch(branch.condition, through(branch.if_true), through(branch.if_false));
}

/// Gives the symbol that a played region counts by its value.
void set_counter(const ir::Loop& loop, const Sym& value) {
  prim::host({"bind", {{loop.counter}, {value}}}, {}, {}, {loop.counter});
}

/// The carried tensors as each iteration finds them, stacked.
Tensors history_of(const ir::Loop& loop, const Sym& count, const Tensors& inputs) {
  const auto carried = static_cast<int64_t>(loop.carried);
  const Tensors results = prim::loop(
      count, {inputs.begin(), inputs.begin() + carried}, [&](const Sym& i, const Tensors& state) {
        set_counter(loop, i);
        Tensors next = wrap_all(Step::play(loop.body, loop.carried, [&](size_t input) {
          return read(input < loop.carried ? state[input] : inputs[input]);
        }));
        next.resize(loop.carried);
        next.insert(next.end(), state.begin(), state.end());
        return next;
      });
  return {results.begin() + carried, results.end()};
}

Tensors loop_gradients(const ir::Loop& loop, const Step& step, const std::vector<size_t>& wanted) {
  const auto* count = std::get_if<Sym>(&loop.extent);
  if (count == nullptr) fail<UnsupportedError>("a while loop has no gradient");
  const Tensors history = history_of(loop, *count, step.inputs);

  // The loop back carries the gradients of the state, and the totals for what the body captures.
  std::vector<size_t> tracked;
  Tensors initial;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const bool is_state = i < loop.carried;
    if (is_state ? !is_floating(step.inputs[i].dtype()) : std::ranges::count(wanted, i) == 0)
      continue;
    tracked.push_back(i);
    initial.push_back(is_state && step.of_results[i].defined()
                          ? step.of_results[i]
                          : wrap(zero_gradient(read(step.inputs[i]))));
  }
  const Tensors totals = prim::loop(*count, initial, [&](const Sym& i, const Tensors& so_far) {
    const Sym position = *count - 1 - i;
    set_counter(loop, position);
    Tensors inputs = step.inputs;
    Tensors gradients = step.of_results;
    for (size_t k = 0; k < gradients.size(); ++k) {
      if (k < loop.carried) inputs[k] = row(history[k], position);
      if (k >= loop.carried && gradients[k].defined()) gradients[k] = row(gradients[k], position);
    }
    for (size_t k = 0; k < tracked.size() && tracked[k] < loop.carried; ++k)
      gradients[tracked[k]] = so_far[k];
    std::vector<Expr> next = Step::pull_back(loop.body, loop.carried, inputs, gradients, tracked);
    for (size_t k = 0; k < tracked.size(); ++k) {
      if (tracked[k] >= loop.carried) next[k] = read(so_far[k]) + next[k];
    }
    return wrap_all(next);
  });
  Tensors results;
  for (const size_t i : wanted)
    results.push_back(totals[std::ranges::find(tracked, i) - tracked.begin()]);
  return results;
}

}  // namespace

std::vector<Expr> control_flow_gradients(Expr step, const ResultGradients& gradients,
                                         const std::vector<size_t>& wanted) {
  const ir::Host& host = *step.node().as<ir::Host>();
  const auto* branch = std::get_if<ir::Branch>(&host.action);
  const auto* loop = std::get_if<ir::Loop>(&host.action);
  check<UnsupportedError>(branch != nullptr || loop != nullptr, "has no gradient");
  const Step seen(step, gradients);
  std::vector<Expr> results;
  std::ranges::transform(branch != nullptr ? branch_gradients(*branch, seen, wanted)
                                           : loop_gradients(*loop, seen, wanted),
                         std::back_inserter(results), read);
  return results;
}

}  // namespace wick::autodiff
