#include "evaluator.h"

#include <array>

#include "wick/sym/node.h"

namespace wick::testing {
namespace {

using Point = std::vector<int64_t>;

struct Array {
  Point shape;
  Elements elements;

  Element& at(const Point& point) {
    int64_t position = 0;
    for (size_t d = 0; d < shape.size(); ++d) {
      if (point[d] < 0 || point[d] >= shape[d])
        fail("index [{}] is outside [{}]", join(point), join(shape));
      position = position * shape[d] + point[d];
    }
    return elements[position];
  }
};

void for_each_point(const Point& shape, const std::function<void(const Point&)>& visit) {
  Point point(shape.size());
  for (int64_t left = product({shape.begin(), shape.end()}).value(); left > 0; --left) {
    visit(point);
    for (size_t d = shape.size(); d-- > 0 && ++point[d] == shape[d];) point[d] = 0;
  }
}

class Evaluator {
 public:
  Evaluator(const std::vector<Elements>& inputs, const sym::Bindings& bindings)
      : inputs_(inputs), bindings_(bindings) {}

  void add(const ir::Node& node, bool live) {
    node_ = &node;
    result_ = {bindings_.evaluate(node.sizes),
               Elements(live ? bindings_.evaluate(product(node.sizes)) : 0)};
    if (live) std::visit(*this, node.primitive);
    values.push_back(std::move(result_));
  }

  void operator()(const ir::Input& p) { result_.elements = inputs_.at(p.slot); }
  void operator()(const ir::Fill& p) {
    define([&](const Point&) { return p.value; });
  }
  void operator()(const ir::Iota& p) {
    define([&](const Point& i) { return Element::from_int(value_at(p.value, i), node_->dtype); });
  }

  void operator()(const ir::Map& p) {
    define([&](const Point& i) {
      Elements operands;
      for (const ir::Value each : node_->inputs) operands.push_back(values[each].at(i));
      return ir::apply(p.op, node_->dtype, operands);
    });
  }

  void operator()(const ir::Reindex& p) {
    define([&](const Point& i) { return input(0).at(follow(p.source, 1, i)); });
  }

  void operator()(const ir::Pad& p) {
    define([&](Point i) {
      for (size_t d = 0; d < i.size(); ++d) {
        i[d] -= bindings_.evaluate(p.before[d]);
        if (i[d] < 0 || i[d] >= input(0).shape[d]) return input(1).at({});
      }
      return input(0).at(i);
    });
  }

  void operator()(const ir::Concat& p) {
    define([&](Point i) {
      size_t part = 0;
      while (i[p.dim] >= input(part).shape[p.dim]) i[p.dim] -= input(part++).shape[p.dim];
      return input(part).at(i);
    });
  }

  void operator()(const ir::Scatter& p) {
    result_ = input(0);
    for_each_point(input(1).shape, [&](const Point& i) {
      Element& target = result_.at(follow(p.target, 2, i));
      target = p.combiner ? combine(*p.combiner, target, input(1).at(i)) : input(1).at(i);
    });
  }

  void operator()(const ir::Reduce& p) {
    define([&](const Point&) { return identity(p.combiner, node_->dtype); });
    for_each_point(input(0).shape, [&](const Point& i) {
      Point kept = i;
      for (const int64_t dim : p.dims) kept[dim] = 0;
      result_.at(kept) = combine(p.combiner, result_.at(kept), input(0).at(i));
    });
  }

  void operator()(const ir::Scan& p) {
    define([&](const Point& i) {
      Point previous = i;
      const bool is_first = previous[p.dim]-- == 0;
      return combine(p.combiner,
                     is_first ? identity(p.combiner, node_->dtype) : result_.at(previous),
                     input(0).at(i));
    });
  }

  /// A composite means what its definition does.
  void operator()(const ir::Composite&) { result_ = input(0); }
  void operator()(const ir::Stage&) { result_ = input(0); }
  void operator()(const auto&) { fail("the evaluator runs no host step"); }

  std::vector<Array> values;

 private:
  Array& input(size_t i) { return values[node_->inputs.at(i)]; }

  void define(const std::function<Element(const Point&)>& element) {
    for_each_point(result_.shape, [&](const Point& i) { result_.at(i) = element(i); });
  }

  static Element combine(ir::ScalarOp op, Element a, Element b) {
    return ir::apply(op, a.dtype(), std::array{a, b});
  }

  int64_t value_at(const Sym& expression, const Point& point) const {
    if (!sym::has_index(expression)) return bindings_.evaluate(expression);
    if (sym::is(expression, sym::Kind::Index)) return point.at(sym::id_of(expression));
    return sym::compute(*expression.node(), [&](const Sym& arg) { return value_at(arg, point); });
  }

  Point follow(const ir::IndexMap& map, size_t first_position, const Point& i) {
    Point variables = i;
    for (size_t k = first_position; k < node_->inputs.size(); ++k)
      variables.push_back(input(k).at(i).to_int());
    Point target;
    for (const Sym& expression : map.index) target.push_back(value_at(expression, variables));
    return target;
  }

  const std::vector<Elements>& inputs_;
  const sym::Bindings& bindings_;
  const ir::Node* node_ = nullptr;
  Array result_;
};

}  // namespace

std::vector<Elements> evaluate(const ir::Graph& graph, const std::vector<Elements>& inputs,
                               const sym::Bindings& bindings) {
  Evaluator evaluator(inputs, bindings);
  const std::vector<bool> live = ir::live_nodes(graph);
  for (ir::Value value = 0; value < graph.size(); ++value) evaluator.add(graph[value], live[value]);
  std::vector<Elements> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ir::Output& output : graph.outputs)
    outputs.push_back(evaluator.values[output.value].elements);
  return outputs;
}

}  // namespace wick::testing
