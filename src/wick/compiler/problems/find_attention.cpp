// Recognises attention that a model spells out, or that an export has decomposed:
//
//   softmax(mask(f(q k * scale) + bias)) v
//
// with any reshapes between the steps that leave the last two dimensions alone.
#include <algorithm>
#include <cmath>

#include "wick/compiler/passes.h"

namespace wick::compiler {
namespace {

using ir::Node;
using ir::ScalarOp;
using ir::Value;

constexpr DType f32 = DType::Float32;
// Adding a number below this to a score is the same as putting it in the score's place.
constexpr double absorbing = -1e30;
constexpr int most_steps = 9;

struct Softmax {
  Value scores;
  bool plain;
};

/// f(q k * scale) + bias
struct Scores {
  Value product;
  double scale = 1;
  std::vector<ir::Attention::Step> shaping;
  /// Each is a term to add, or with a condition the term to add where that has the value `when`.
  struct Bias {
    Value term;
    std::optional<Value> condition;
    bool when = true;
  };
  std::vector<Bias> biases;
};

class Matcher {
 public:
  explicit Matcher(ir::Graph& graph) : graph_(graph) {}

  std::optional<Value> attention_for(Value definition) {
    const Node& second = graph_[definition];
    if (!is_batched_product(definition)) return std::nullopt;
    const std::optional<Softmax> softmax = softmax_of(second.inputs[1]);
    const std::optional<Scores> scores =
        softmax ? scores_of(softmax->scores, most_steps) : std::nullopt;
    if (!softmax || !scores) return std::nullopt;

    // The softmax's own batch dimensions are those that a bias broadcasts over.
    const Shape& sizes = graph_[softmax->scores].sizes;
    const auto batched = [&](Value value) {
      Shape shape(sizes.begin(), sizes.end() - 2);
      shape.insert(shape.end(), graph_[value].sizes.end() - 2, graph_[value].sizes.end());
      return graph_.reshape(value, shape);
    };
    const Node& first = graph_[scores->product];
    std::vector<Value> operands{batched(definition), batched(first.inputs[1]),
                                graph_.transpose(batched(first.inputs[2])),
                                batched(second.inputs[2]), number(scores->scale, {})};
    if (!scores->biases.empty()) operands.push_back(total_bias(*scores, sizes));
    const Shape result = graph_[operands[0]].sizes;
    const ir::Attention kind{
        .causal = false, .plain_softmax = softmax->plain, .shaping = scores->shaping};
    return graph_.reshape(graph_.add({ir::Composite{kind}, operands, f32, result, "attention"}),
                          second.sizes);
  }

 private:
  bool is_batched_product(Value value) const {
    const Node& node = graph_[value];
    const auto* composite = node.as<ir::Composite>();
    return composite != nullptr && std::holds_alternative<ir::MatMul>(composite->op) &&
           graph_[node.inputs[1]].dtype == f32 &&
           graph_[node.inputs[2]].sizes.size() == node.sizes.size();
  }

  /// What lies behind a reshape of the batch dimensions.
  Value unshaped(Value value) const {
    const Node& node = graph_[value];
    if (!is_reshape(graph_, node)) return value;
    const Shape& from = graph_[node.inputs[0]].sizes;
    const bool same_matrix = from.size() >= 2 && node.sizes.size() >= 2 &&
                             same(from.back(), node.sizes.back()) &&
                             same(from.end()[-2], node.sizes.end()[-2]);
    return same_matrix ? node.inputs[0] : value;
  }

  /// The operands, if the node is this operation, and else none.
  std::span<const Value> operands(Value value, ScalarOp op) const {
    const auto* map = graph_[value].as<ir::Map>();
    return map != nullptr && map->op == op ? graph_[value].inputs : std::span<const Value>();
  }

  std::optional<double> constant(Value value) const {
    const auto* fill = graph_[value].as<ir::Fill>();
    return fill != nullptr ? std::optional(fill->value.to_double()) : std::nullopt;
  }

  /// What a view repeats along the last dimension, or -1.
  Value per_row(Value value) const {
    const Node& node = graph_[value];
    if (!node.is_view() || node.sizes.empty()) return -1;
    Shape rows = node.sizes;
    rows.back() = 1;
    const bool repeats = same(graph_[node.inputs[0]].sizes, rows) &&
                         same(node.as<ir::Reindex>()->source.index, sym::axes_of(rows));
    return repeats ? node.inputs[0] : -1;
  }

  /// What the node combines along the last dimension, or -1.
  Value reduced(Value value, ScalarOp combiner) const {
    const auto* reduce = value < 0 ? nullptr : graph_[value].as<ir::Reduce>();
    const bool matches = reduce != nullptr && reduce->combiner == combiner &&
                         reduce->dims.size() == 1 &&
                         reduce->dims[0] + 1 == std::ssize(graph_[value].sizes);
    return matches ? graph_[value].inputs[0] : -1;
  }

  std::optional<Softmax> softmax_of(Value value) const {
    value = unshaped(value);
    const auto choice = operands(value, ScalarOp::Select);
    const auto product = operands(choice.empty() ? value : choice[2], ScalarOp::Mul);
    if (product.empty() || per_row(product[1]) < 0) return std::nullopt;
    const auto inverse = operands(per_row(product[1]), ScalarOp::Div);
    const auto power = operands(product[0], ScalarOp::Exp);
    if (inverse.empty() || power.empty() || constant(inverse[0]) != 1 ||
        reduced(inverse[1], ScalarOp::Add) != product[0])
      return std::nullopt;
    const auto shifted = operands(power[0], ScalarOp::Sub);
    if (shifted.empty() || reduced(per_row(shifted[1]), ScalarOp::Max) != shifted[0])
      return std::nullopt;
    if (!choice.empty() &&
        !(constant(choice[1]) == 0 && is_hidden_row(per_row(choice[0]), shifted[0])))
      return std::nullopt;
    return Softmax{shifted[0], choice.empty()};
  }

  /// What the node compares with -inf, or -1.
  Value tested_for_hiding(Value test) const {
    for (const ScalarOp op : {ScalarOp::Eq, ScalarOp::Le}) {
      const auto sides = operands(test, op);
      if (!sides.empty() && constant(sides[1]) == -INFINITY) return sides[0];
    }
    return -1;
  }

  /// Whether `test` says that a row's scores are all -inf, as a safe softmax or its decomposition
  /// does.
  bool is_hidden_row(Value test, Value scores) const {
    if (test < 0) return false;
    if (reduced(tested_for_hiding(test), ScalarOp::Max) == scores) return true;
    const auto none = operands(test, ScalarOp::Not);
    const Value shown = none.empty() ? -1 : reduced(none[0], ScalarOp::Max);
    return shown >= 0 && !operands(shown, ScalarOp::Not).empty() &&
           tested_for_hiding(graph_[shown].inputs[0]) == scores;
  }

  std::optional<Scores> scores_of(Value value, int steps) const {
    value = unshaped(value);
    if (is_batched_product(value)) return Scores{value};
    const auto* map = graph_[value].as<ir::Map>();
    if (map == nullptr || steps == 0) return std::nullopt;
    const std::vector<Value>& inputs = graph_[value].inputs;
    if (inputs.size() == 1) {
      if (graph_[value].dtype != f32 || graph_[inputs[0]].dtype != f32) return std::nullopt;
      std::optional<Scores> scores = scores_of(inputs[0], steps - 1);
      if (!scores || !scores->biases.empty()) return std::nullopt;
      scores->shaping.push_back({map->op});
      return scores;
    }
    const size_t first = map->op == ScalarOp::Select ? 1 : 0;
    if (inputs.size() != first + 2) return std::nullopt;
    for (const size_t side : {0, 1}) {
      std::optional<Scores> scores = scores_of(inputs[first + side], steps - 1);
      if (!scores) continue;
      const Value other = inputs[first + 1 - side];
      const std::optional<double> known = constant(other);
      const bool is_step = known && std::isnormal(*known) && scores->biases.empty();
      const bool scales = map->op == ScalarOp::Mul || (map->op == ScalarOp::Div && side == 0);
      if (map->op == ScalarOp::Add) {
        scores->biases.push_back({other});
      } else if (map->op == ScalarOp::Select && known && *known < absorbing) {
        scores->biases.push_back({other, inputs[0], side == 1});
      } else if (is_step && scales && scores->shaping.empty()) {
        scores->scale *= map->op == ScalarOp::Mul ? *known : 1 / *known;
      } else if (is_step && (scales || map->op == ScalarOp::Min || map->op == ScalarOp::Max)) {
        scores->shaping.push_back({map->op, known});
      } else {
        return std::nullopt;
      }
      return scores;
    }
    return std::nullopt;
  }

  Value number(double value, const Shape& sizes) {
    return graph_.fill(Element::from_double(value, f32), sizes);
  }

  /// A pointwise operation that leaves out the dimensions along which all its inputs repeat.
  Value map_distinct(ScalarOp op, std::vector<Value> inputs) {
    const Shape sizes = graph_[inputs[0]].sizes;
    Shape distinct(sizes.size(), 1);
    for (const Value input : inputs) {
      const Shape own = distinct_sizes(graph_, input);
      for (size_t d = 0; d < own.size(); ++d) distinct[d] = own[d].is(1) ? distinct[d] : own[d];
    }
    for (Value& input : inputs) input = graph_.view(input, distinct, sym::axes_of(distinct));
    return graph_.view(graph_.map(op, inputs), sizes, sym::axes_of(distinct));
  }

  Value total_bias(const Scores& scores, const Shape& sizes) {
    std::optional<Value> total;
    for (const Scores::Bias& bias : scores.biases) {
      const Value term = graph_.reshape(bias.term, sizes);
      if (!bias.condition) {
        total = total ? map_distinct(ScalarOp::Add, {*total, term}) : term;
        continue;
      }
      const Value rest = total ? *total : number(0, sizes);
      total = map_distinct(ScalarOp::Select, {graph_.reshape(*bias.condition, sizes),
                                              bias.when ? term : rest, bias.when ? rest : term});
    }
    return total.value_or(number(0, sizes));
  }

  ir::Graph& graph_;
};

}  // namespace

ir::Graph find_attention(const ir::Graph& graph) {
  return ir::rewrite(graph, [&](ir::Graph& result, Node node) {
    const Value value = result.add(std::move(node));
    return Matcher(result).attention_for(value).value_or(value);
  });
}

}  // namespace wick::compiler
