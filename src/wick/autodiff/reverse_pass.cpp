#include "wick/autodiff/reverse_pass.h"

#include <algorithm>
#include <map>

#include "wick/autodiff/control_flow.h"
#include "wick/autodiff/derivatives.h"
#include "wick/autodiff/index_maps.h"

namespace wick::autodiff {
namespace {

class ReversePass {
 public:
  explicit ReversePass(const std::vector<Expr>& sources) : states_(graph().size()) {
    for (const Expr source : sources) {
      states_[source.value] = {.varies = true, .is_source = true};
      first_ = std::min(first_, source.value);
    }
    for (ir::Value value = first_; value < graph().size(); ++value) {
      const ir::Node& node = graph()[value];
      const std::span inputs = std::span(node.inputs).subspan(node.is<ir::Mark>() ? 1 : 0);
      states_[value].varies |=
          (is_floating(node.dtype) || node.is<ir::Host>()) &&
          std::ranges::any_of(inputs, [&](ir::Value input) { return states_[input].varies; });
    }
  }

  void run(const std::vector<Seed>& seeds) {
    for (const auto& [value, gradient] : seeds) add(value, gradient);
    const std::string origin = graph().origin;
    for (auto value = static_cast<ir::Value>(states_.size()); value-- > first_;) {
      const State& state = states_[value];
      if (state.is_source || (!state.gradient && !of_results_.contains(value))) continue;
      y_ = {value};
      g_ = state.gradient.value_or(y_);
      const ir::Node& node = y_.node();
      graph().origin = node.origin.ends_with("backward") ? node.origin : node.origin + "_backward";
      within(node.origin,
             [&] { std::visit([&](const auto& primitive) { step(primitive); }, node.primitive); });
    }
    graph().origin = origin;
  }

  Expr total(Expr x) const { return states_[x.value].gradient.value_or(zero_gradient(x)); }

 private:
  struct State {
    /// It depends on a source, by way of floating values.
    bool varies = false;
    bool is_source = false;
    /// It lies on one side of a choice inside an operator. Where that side is not taken, its
    /// gradient is zero even if its slope is not finite.
    bool is_alternative = false;
    std::optional<Expr> gradient;
  };

  bool varies(size_t input) const { return states_[y_.input(input).value].varies; }

  void add(Expr x, Expr gradient) {
    std::optional<Expr>& total = states_[x.value].gradient;
    if (states_[x.value].varies) total = total ? *total + gradient : gradient;
  }

  /// Adds to the gradient of an input of the node at hand, if that is needed.
  void send(size_t input, const std::function<std::optional<Expr>()>& gradient) {
    if (!varies(input)) return;
    const Expr x = y_.input(input);
    const auto* map = y_.node().as<ir::Map>();
    states_[x.value].is_alternative |=
        x.node().origin == y_.node().origin &&
        (states_[y_.value].is_alternative || (map != nullptr && map->op == Op::Select));
    if (const std::optional<Expr> part = gradient()) add(x, *part);
  }

  void step(const ir::Map& map) {
    for (size_t i = 0; i < y_.node().inputs.size(); ++i) {
      send(i, [&] {
        const std::optional<Expr> part = map_gradient(y_, g_, i);
        if (!part || !states_[y_.value].is_alternative || !scales_gradient(map.op)) return part;
        return std::optional(unless(equal(g_, 0) & is_nan(*part), *part));
      });
    }
  }

  void step(const ir::Reindex&) {
    send(0, [&] {
      const std::optional<Expr> undone = undo_view(y_, g_);
      if (!undone) {
        std::optional<Expr>& total = states_[y_.input(0).value].gradient;
        total = add_at_sources(y_, g_, total.value_or(zero_gradient(y_.input(0))));
      }
      return undone;
    });
  }

  void step(const ir::Pad& pad) {
    send(0, [&] {
      Shape before = pad.before;
      for (Sym& amount : before) amount = -amount;
      return Expr{
          graph().pad(g_.value, before, y_.input(0).sizes(), Element::from_int(0, g_.dtype()))};
    });
  }

  void step(const ir::Concat& concat) {
    Sym start = 0;
    for (size_t i = 0; i < y_.node().inputs.size(); ++i) {
      const Shape& sizes = y_.input(i).sizes();
      sym::Index source = sym::axes_of(sizes);
      source[concat.dim] += start;
      send(i, [&] { return view(g_, sizes, source); });
      start += sizes[concat.dim];
    }
  }

  void step(const ir::Scatter&) {
    send(0, [&] { return scatter_gradient(y_, g_, 0); });
    send(1, [&] { return scatter_gradient(y_, g_, 1); });
  }
  void step(const ir::Reduce&) {
    send(0, [&] { return reduce_gradient(y_, g_); });
  }
  void step(const ir::Scan&) {
    send(0, [&] { return scan_gradient(y_, g_); });
  }
  void step(const ir::Composite&) {
    send(0, [&] { return g_; });
  }

  void step(const ir::Mark& mark) {
    for (size_t i = 1; i < y_.node().inputs.size(); ++i)
      send(i, [&] { return mark.rule->apply(y_, g_, i - 1); });
  }

  void step(const ir::Result& result) { of_results_[y_.input(0).value][result.position] = g_; }

  void step(const ir::Host&) {
    std::vector<size_t> wanted;
    for (size_t i = 0; i < y_.node().inputs.size(); ++i) {
      if (varies(i)) wanted.push_back(i);
    }
    const std::vector<Expr> gradients = control_flow_gradients(y_, of_results_[y_.value], wanted);
    for (size_t i = 0; i < wanted.size(); ++i) add(y_.input(wanted[i]), gradients[i]);
  }

  template <class Constant>
  void step(const Constant&) {}

  std::vector<State> states_;
  ir::Value first_ = graph().size();
  /// For a host step, the gradients that its results have.
  std::map<ir::Value, ResultGradients> of_results_;
  /// The node at hand, and its gradient.
  Expr y_{};
  Expr g_{};
};

}  // namespace

Expr mark(Expr x, const std::vector<Expr>& operands, std::shared_ptr<const ir::GradientRule> rule) {
  std::vector<ir::Value> inputs{x.value};
  for (const Expr operand : operands) inputs.push_back(operand.value);
  return {graph().add({ir::Mark{std::move(rule)}, std::move(inputs), x.dtype(), x.sizes()})};
}

std::shared_ptr<const ir::GradientRule> identity_rule() {
  return std::make_shared<ir::GradientRule>(
      ir::GradientRule{[](Expr, Expr gradient, size_t) { return gradient; }});
}

std::vector<Expr> reverse_pass(const std::vector<Seed>& seeds, const std::vector<Expr>& sources) {
  ReversePass pass(sources);
  pass.run(seeds);
  std::vector<Expr> totals;
  for (const Expr source : sources) totals.push_back(pass.total(source));
  return totals;
}

}  // namespace wick::autodiff
