// A decoder's step attends to keys and values that it projects from the same long input each time.
// With few queries it is far less work to project those instead:
//
//   softmax(q (X K + b)') (X V + c) = softmax((q K') X') X V + c
//
// The keys' bias moves all scores of a row alike, so the softmax does not see it.
#include <algorithm>
#include <cmath>

#include "wick/compiler/graph/rewriting.h"
#include "wick/compiler/passes.h"
#include "wick/compiler/problems/contraction.h"
#include "wick/ir/expr.h"

namespace wick::compiler {
namespace {

using ir::Expr;
using ir::Node;
using ir::ScalarOp;
using ir::Value;
using sym::Index;

enum Input : uint8_t { Query = 1, Key, Values, Scale, Bias };

/// Variables 0 to 3 run over [batch, head, row, feature].
enum Axis : uint8_t { Batch, Head, Row, Feature };

/// The elements of a value at an index in those variables.
struct Reading {
  Value value;
  Index index;
};

/// (input[rows, depth] weights[depth, column] + bias) * factor
struct Projection {
  Reading input;
  Value weights;
  Sym column;
  std::optional<Reading> bias;
  double factor = 1;
};

bool varies(const Index& index, std::initializer_list<Axis> axes) {
  return std::ranges::any_of(index, [&](const Sym& position) {
    return std::ranges::any_of(sym::variables_of(position), [&](const Sym& variable) {
      return std::ranges::count(axes, sym::id_of(variable)) > 0;
    });
  });
}

Reading behind_views(const ir::Graph& graph, Reading reading) {
  while (graph[reading.value].is_view()) {
    const Node& view = graph[reading.value];
    reading = {view.inputs[0], sym::at(view.as<ir::Reindex>()->source.index, reading.index)};
  }
  return reading;
}

std::optional<Projection> projection_of(const ir::Graph& graph, const Reading& given) {
  const auto [value, index] = behind_views(graph, given);
  const Node& node = graph[value];
  if (const auto* composite = node.as<ir::Composite>()) {
    if (!std::holds_alternative<ir::MatMul>(composite->op)) return std::nullopt;
    const Value weights = node.inputs[2];
    const Index rows(index.begin(), index.end() - 1);
    if (graph[weights].sizes.size() != 2 || graph[weights].dtype != node.dtype ||
        graph.is_constant(node.inputs[1]) || varies(rows, {Head, Feature}) ||
        varies({index.back()}, {Batch, Row}))
      return std::nullopt;
    return Projection{{node.inputs[1], rows}, weights, index.back()};
  }
  const auto* map = node.as<ir::Map>();
  if (map == nullptr || (map->op != ScalarOp::Add && map->op != ScalarOp::Mul)) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const Reading other = behind_views(graph, {node.inputs[1 - side], index});
    const auto* fill = graph[other.value].as<ir::Fill>();
    if (map->op == ScalarOp::Mul ? fill == nullptr : varies(other.index, {Batch, Row})) continue;
    std::optional<Projection> projection = projection_of(graph, {node.inputs[side], index});
    if (projection && map->op == ScalarOp::Mul) {
      projection->factor *= fill->value.to_double();
      return projection;
    }
    if (!projection || projection->bias || projection->factor != 1) return std::nullopt;
    projection->bias = other;
    return projection;
  }
  return std::nullopt;
}

Expr product(Expr left, Expr right) {
  ir::Graph& graph = *left.graph;
  const Value plain = plain_product(graph, left.value, as_panel(graph, right.value), left.dtype());
  return {&graph, graph.add({ir::Composite{ir::MatMul{}},
                             {plain, left.value, right.value},
                             left.dtype(),
                             graph[plain].sizes})};
}

Expr transposed(Expr x) { return {x.graph, x.graph->transpose(x.value)}; }

/// Swaps the batch and the heads.
Expr swapped(Expr x) {
  Shape sizes = x.sizes();
  std::swap(sizes[Batch], sizes[Head]);
  Index source = sym::axes_of(sizes);
  std::swap(source[Batch], source[Head]);
  return x.view(sizes, source);
}

/// [batch, head, row, depth] times [head, depth, column]
Expr by_head(Expr x, Expr weights) {
  const Shape& n = x.sizes();
  const Expr y = product(swapped(x).reshape({n[Head], n[Batch] * n[Row], n[Feature]}), weights);
  return swapped(y.reshape({n[Head], n[Batch], n[Row], y.sizes().back()}));
}

/// [batch, head, row, depth] times [batch, depth, column]
Expr by_batch(Expr x, Expr matrices) {
  const Shape& n = x.sizes();
  const Expr y = product(x.reshape({n[Batch], n[Head] * n[Row], n[Feature]}), matrices);
  return y.reshape({n[Batch], n[Head], n[Row], y.sizes().back()});
}

/// Keys or values, as the two factors that they are the product of.
struct Factors {
  /// [batch, row, depth] and [head, depth, feature]
  Expr input, weights;
};

Factors factors_of(ir::Graph& graph, const Projection& projection, const Shape& sizes) {
  const Sym depth = graph[projection.weights].sizes[0];
  const Shape of_input{sizes[Batch], sizes[Row], depth};
  const Shape of_weights{sizes[Head], depth, sizes[Feature]};
  const Index i = sym::axes_of(of_input);
  const Index w = sym::axes_of(of_weights);
  Index source = sym::at(projection.input.index, {i[0], 0, i[1], 0});
  source.push_back(i[2]);
  return {Expr{&graph, projection.input.value}.view(of_input, source),
          Expr{&graph, projection.weights}.view(
              of_weights, {w[1], sym::at(projection.column, {0, w[0], 0, w[2]})})};
}

Value absorbed(ir::Graph& graph, const Node& node, const Projection& key, const Projection& value) {
  const auto operand = [&](Input which) { return Expr{&graph, node.inputs[which]}; };
  const auto& kind = std::get<ir::Attention>(node.as<ir::Composite>()->op);
  const Factors keys = factors_of(graph, key, operand(Key).sizes());
  const Factors values = factors_of(graph, value, operand(Values).sizes());
  const Expr query = operand(Query) *
                     (operand(Scale) * key.factor).to(node.dtype).view(operand(Query).sizes(), {});
  Expr scores = by_batch(by_head(query, transposed(keys.weights)), transposed(keys.input));
  if (node.inputs.size() > Bias) scores = scores + operand(Bias).to(node.dtype);

  const Expr peak = scores.reduce(ScalarOp::Max, {Feature});
  const Expr weights = apply(ScalarOp::Exp, scores - peak.expand(scores.sizes()));
  const Expr total = weights.reduce(ScalarOp::Add, {Feature});
  Expr y = by_head(by_batch(weights, values.input), values.weights) / total.expand(node.sizes);
  if (value.bias) y = y + Expr{&graph, value.bias->value}.view(node.sizes, value.bias->index);
  if (value.factor != 1) y = y * value.factor;
  const ir::Iota has_no_keys{(scores.sizes().back() == 0).as_int()};
  const Expr is_zero = kind.plain_softmax
                           ? Expr{&graph, graph.add({has_no_keys, {}, DType::Bool, node.sizes})}
                           : apply(ScalarOp::Eq, peak, -INFINITY).expand(node.sizes);
  return select(is_zero, y.filled(0), y).value;
}

/// Whether nothing else needs the product behind the value, as a cache would.
bool is_private(const ir::Graph& graph, const std::vector<int>& uses, Value value) {
  const Node& node = graph[value];
  if (graph.is_constant(value)) return true;
  if (uses[value] != 1) return false;
  return node.is<ir::Composite>() || std::ranges::all_of(node.inputs, [&](Value input) {
           return is_private(graph, uses, input);
         });
}

bool has_few_queries(const ir::Graph& graph, const Node& node, const Tuning& tuning) {
  const auto* composite = node.as<ir::Composite>();
  const auto* kind = composite != nullptr ? std::get_if<ir::Attention>(&composite->op) : nullptr;
  if (kind == nullptr || kind->causal || kind->dropout || kind->ragged || !kind->shaping.empty() ||
      node.sizes.size() != 4)
    return false;
  const Shape& keys = graph[node.inputs[Key]].sizes;
  const Sym least = node.sizes[Row] * tuning.attention.absorbing_gain;
  return known(least <= keys[Feature]) && !known(keys[Row] < least);
}

}  // namespace

ir::Graph absorb_projections(ir::Graph graph, const Tuning& tuning) {
  const auto is_candidate = [&](const Node& node) { return has_few_queries(graph, node, tuning); };
  if (std::ranges::none_of(graph, is_candidate)) return graph;
  const std::vector<int> uses = count_uses(graph);
  return rewrite_by_value(graph, [&](ir::Graph& result, Value old, Node node) {
    const auto projection = [&](Input which) {
      const Value value = node.inputs[which];
      const auto found = projection_of(result, {value, sym::axes_of(result[value].sizes)});
      return found && is_private(graph, uses, graph[old].inputs[which]) ? found : std::nullopt;
    };
    if (!is_candidate(graph[old])) return result.add(std::move(node));
    const std::optional<Projection> key = projection(Key);
    const std::optional<Projection> value = projection(Values);
    if (!key || !value) return result.add(std::move(node));
    result.origin = node.origin;
    return absorbed(result, node, *key, *value);
  });
}

}  // namespace wick::compiler
