#include "wick/model/batching.h"

#include <algorithm>
#include <utility>

#include "wick/base/overloaded.h"
#include "wick/ops/support.h"
#include "wick/tensor/control_flow.h"
#include "wick/tensor/recorder.h"

namespace wick::model {
namespace {

using ir::Node;
using ir::Value;

/// Copies a loop's body into the graph around it. What differs from step to step gains a first
/// dimension, whose position takes the counter's place.
class Batcher {
 public:
  Batcher(ir::Graph& graph, const Node& step, const ir::Loop& loop)
      : graph_(graph),
        step_(step),
        loop_(loop),
        body_(*loop.body.graph),
        count_(std::get<Sym>(loop.extent)),
        live_(ir::live_nodes(body_)),
        varies_(body_.size()),
        copies_(body_.size()) {
    for (Value value = 0; value < body_.size(); ++value) {
      const Node& node = body_[value];
      varies_[value] =
          std::ranges::any_of(node.inputs, [&](Value x) { return varies_[x]; }) ||
          std::ranges::any_of(indices_of(node), [&](const Sym& x) { return counts(x); });
    }
  }

  bool is_possible() const {
    for (Value value = 0; value < body_.size(); ++value) {
      if (live_[value] && !has_batched_form(value)) return false;
    }
    return loop_.carried == 0 && std::ranges::none_of(body_.assertions, [&](const auto& each) {
             return counts(each.condition.as_int());
           });
  }

  std::vector<Value> run() {
    for (const sym::Assertion& assertion : body_.assertions) sym::add_assertion(assertion);
    for (Value value = 0; value < body_.size(); ++value) {
      if (live_[value]) copies_[value] = varies_[value] ? batched(body_[value]) : shared(value);
    }
    std::vector<Value> results;
    results.reserve(body_.outputs.size());
    for (const ir::Output& output : body_.outputs) results.push_back(for_each_step(output.value));
    return results;
  }

 private:
  static sym::Index indices_of(const Node& node) {
    if (const auto* iota = node.as<ir::Iota>()) return {iota->value};
    if (const auto* reindex = node.as<ir::Reindex>()) return reindex->source.index;
    if (const auto* scatter = node.as<ir::Scatter>()) return scatter->target.index;
    return {};
  }

  bool counts(const Sym& expression) const {
    return std::ranges::any_of(sym::symbols_of(expression),
                               [&](const Sym& symbol) { return same(symbol, loop_.counter); });
  }

  bool has_batched_form(Value value) const {
    const Node& node = body_[value];
    // A gradient's rule is written for one step's sizes.
    if (node.is<ir::Host>() || node.is<ir::Mark>()) return false;
    if (!varies_[value]) return true;
    if (node.is<ir::Pad>()) return !varies_[node.inputs[1]];
    const auto* composite = node.as<ir::Composite>();
    if (composite == nullptr) return true;
    if (const auto* attention = std::get_if<ir::Attention>(&composite->op))
      return !attention->ragged && !varies_[node.inputs[scale_of_attention]];
    return std::holds_alternative<ir::MatMul>(composite->op) || !varies_[node.inputs[2]];
  }

  Value shared(Value value) {
    Node node = body_[value];
    if (const auto* input = node.as<ir::Input>())
      return graph_.reshape(step_.inputs[loop_.body.captures[input->slot]], node.sizes);
    for (Value& input : node.inputs) input = copies_[input];
    return graph_.add(std::move(node));
  }

  /// With a first dimension, even if all steps have the same.
  Value for_each_step(Value value) {
    if (varies_[value]) return copies_[value];
    const Shape& sizes = body_[value].sizes;
    return graph_.view(copies_[value], inserted(sizes, 0, count_), sym::axes_of(sizes, 1));
  }

  Sym position() const { return sym::axes_of({count_})[0]; }

  /// An expression over one step's `domain`, as one over all the steps.
  Sym shifted(const Sym& expression, const Shape& domain, const Shape& bounds = {}) const {
    sym::Index variables = sym::axes_of(domain, 1);
    for (const Sym& bound : bounds)
      variables.push_back(sym::variable(std::ssize(variables) + 1, bound));
    return sym::replace_symbols(sym::at(expression, variables), [&](const Sym& symbol) {
      return same(symbol, loop_.counter) ? std::optional(position()) : std::nullopt;
    });
  }

  void shift(ir::IndexMap& map, const Shape& domain, bool has_steps) const {
    for (Sym& each : map.index) each = shifted(each, domain, map.bounds);
    if (has_steps) map.index.insert(map.index.begin(), position());
  }

  Value batched(const Node& one) {
    Node node = one;
    node.sizes.insert(node.sizes.begin(), count_);
    for (Value& input : node.inputs) input = for_each_step(input);
    const auto keep_shared = [&](size_t input) { node.inputs[input] = copies_[one.inputs[input]]; };
    const Overloaded by_primitive{
        [&](ir::Iota& p) { p.value = shifted(p.value, one.sizes); },
        [&](ir::Reindex& p) {
          shift(p.source, one.sizes, varies_[one.inputs[0]]);
          keep_shared(0);
        },
        [&](ir::Scatter& p) { shift(p.target, body_[one.inputs[1]].sizes, true); },
        [&](ir::Pad& p) {
          p.before.insert(p.before.begin(), 0);
          keep_shared(1);
        },
        [](ir::Concat& p) { ++p.dim; },
        [](ir::Scan& p) { ++p.dim; },
        [](ir::Reduce& p) {
          for (int64_t& dim : p.dims) ++dim;
        },
        [](ir::Stage& p) {
          for (int64_t& dim : p.order) ++dim;
          p.order.insert(p.order.begin(), 0);
        },
        [](auto&) {}};
    std::visit(by_primitive, node.primitive);
    if (const auto* composite = node.as<ir::Composite>()) {
      if (std::holds_alternative<ir::MatMul>(composite->op)) return product(one, std::move(node));
      if (std::holds_alternative<ir::Convolution>(composite->op))
        return convolution(one, std::move(node));
      keep_shared(scale_of_attention);
    }
    return graph_.add(std::move(node));
  }

  /// A matrix that all steps share is the right operand of one large product.
  Value product(const Node& one, Node node) {
    const auto is_shared_matrix = [&](size_t input) {
      return !varies_[one.inputs[input]] && body_[one.inputs[input]].sizes.size() == 2;
    };
    if (is_shared_matrix(2)) {
      node.inputs[2] = copies_[one.inputs[2]];
      return graph_.add(std::move(node));
    }
    if (is_shared_matrix(1)) {
      node.inputs = {graph_.transpose(node.inputs[0]), graph_.transpose(node.inputs[2]),
                     graph_.transpose(copies_[one.inputs[1]])};
      node.sizes = graph_[node.inputs[0]].sizes;
      return graph_.transpose(graph_.add(std::move(node)));
    }
    if (const Shape& right = body_[one.inputs[2]].sizes; right.size() == 2) {
      const Shape sizes = joined(without_last(node.sizes, 2), right);
      node.inputs[2] =
          graph_.view(node.inputs[2], sizes, inserted(last(sym::axes_of(sizes), 2), 0, position()));
    }
    return graph_.add(std::move(node));
  }

  /// The steps join the convolution's own batch.
  Value convolution(const Node& one, Node node) {
    const auto merged = [&](Value x) {
      const Shape& sizes = graph_[x].sizes;
      return graph_.reshape(x, replaced(erased(sizes, 0), 0, sizes[0] * sizes[1]));
    };
    node.inputs = {merged(node.inputs[0]), merged(node.inputs[1]), copies_[one.inputs[2]]};
    const Shape sizes = std::exchange(node.sizes, graph_[node.inputs[0]].sizes);
    return graph_.reshape(graph_.add(std::move(node)), sizes);
  }

  static constexpr size_t scale_of_attention = 4;

  ir::Graph& graph_;
  const Node& step_;
  const ir::Loop& loop_;
  const ir::Graph& body_;
  Sym count_;
  std::vector<bool> live_;
  std::vector<bool> varies_;
  /// Where each of the body's nodes is in the outer graph.
  std::vector<Value> copies_;
};

}  // namespace

// Tracing it as a loop first keeps the body's effects apart. If the batch takes its place, nothing
// reads the loop, and it is never compiled.
Tensors map_in_batch(const Sym& count, const std::function<Tensors(const Sym&)>& body) {
  Tensors results =
      prim::loop(count, {}, [&](const Sym& position, const Tensors&) { return body(position); });
  if (results.empty() || count.is(0)) return results;
  Recorder& recorder = Recorder::current();
  Value step = recorder.graph.size() - 1;
  while (!recorder.graph[step].is<ir::Host>()) --step;
  const Node& node = recorder.graph[step];
  Batcher batcher(recorder.graph, node, std::get<ir::Loop>(node.as<ir::Host>()->action));
  if (!batcher.is_possible()) return results;
  const std::vector<Value> values = batcher.run();
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor real = recorder.wrap(values[i]);
    results[i] = is_complex(results[i].dtype()) ? as_complex(real) : real;
  }
  return results;
}

}  // namespace wick::model
