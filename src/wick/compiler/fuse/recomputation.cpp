#include "wick/compiler/fuse/recomputation.h"

#include <algorithm>
#include <cstdio>

#include "wick/base/settings.h"

namespace wick::compiler {
namespace {

// More than any other term, and what totals are held to.
constexpr int reduction_cost = 1000;

/// With at least 2 for a symbolic size, whose example may be smaller than is typical.
double typical(const Sym& size) {
  return static_cast<double>(size.is_constant() ? size.value()
                                                : std::max<int64_t>(sym::estimate(size), 2));
}

double typical(const Shape& sizes) {
  double count = 1;
  for (const Sym& size : sizes) count *= typical(size);
  return count;
}

struct Loop {
  int depth = 0;
  /// How often its body runs in all.
  double iterations = 1;
  bool reduces = false;
};

class Analysis {
 public:
  Analysis(const Fusion& fusion, const ir::Graph& graph, const Tuning::Fusing& tuning)
      : fusion_(fusion), graph_(graph), tuning_(tuning), loops_(fusion.variable_count) {
    for (const Term& term : fusion.terms) {
      int total = 0;
      if (const auto* apply = term.as<Term::Apply>()) total = ir::cost(apply->op);
      if (term.as<Term::Reduction>() != nullptr) total = reduction_cost;
      for (const TermId operand : term.operands) total += costs_[operand];
      costs_.push_back(term.as<Term::Load>() != nullptr ? 0 : std::min(total, reduction_cost));
    }
    std::vector<Sym> axes = fusion.result.axes;
    if (fusion.scanned) axes.push_back(*fusion.scanned);
    innermost_ = nest({}, axes, false);
  }

  std::vector<ir::Value> run() {
    std::vector<bool> needed(fusion_.terms.size());
    needed[fusion_.result.term] = true;
    std::vector<ir::Value> costly;
    // From the top, so that what is stored is the last and usually the smallest of a chain.
    for (TermId id = fusion_.result.term; id >= 0; --id) {
      if (!needed[id]) continue;
      const Term& term = fusion_.terms[id];
      const Loop place = place_of(term);
      if (const char* reason = objection(id, place)) {
        if (debugging("fusion"))
          fmt::print(stderr, "%{} ({}) is stored: {}\n", term.node, graph_[term.node].origin,
                     reason);
        costly.push_back(term.node);
        continue;
      }
      if (const auto* reduction = term.as<Term::Reduction>())
        nest(place, reduction->variables, true);
      for (const TermId operand : term.operands) needed[operand] = true;
    }
    return costly;
  }

 private:
  Loop nest(Loop loop, const std::vector<Sym>& variables, bool reduces) {
    for (const Sym& variable : variables) {
      if (variable.is_constant()) continue;
      loop = {loop.depth + 1, loop.iterations * typical(sym::extent_of(variable)), reduces};
      loops_[sym::id_of(variable)] = loop;
    }
    return loop;
  }

  Loop place_of(const Term& term) const {
    // A composite's epilogue runs whole for each element.
    if (fusion_.composite) return innermost_;
    Loop place;
    for (const int64_t id : term.free) {
      if (loops_[id].depth > place.depth) place = loops_[id];
    }
    return place;
  }

  bool walks_memory_in_order(TermId id, const Sym& variable) const {
    return std::ranges::any_of(fusion_.terms.reachable(id), [&](TermId each) {
      const auto* load = fusion_.terms[each].as<Term::Load>();
      return load != nullptr && sym::stride_along(load->offset, variable).value_or(0).is(1);
    });
  }

  const char* objection(TermId id, const Loop& place) const {
    const Term& term = fusion_.terms[id];
    if (term.node < 0 || costs_[id] <= tuning_.cheap_term) return nullptr;
    const ir::Node& node = graph_[term.node];
    if (node.is<ir::Pad>()) return nullptr;
    if (place.iterations >= tuning_.repeated * std::max(typical(node.sizes), 1.0))
      return "it would be computed more than once";
    const auto* reduction = term.as<Term::Reduction>();
    if (reduction == nullptr) return nullptr;
    if (place.iterations < tuning_.few_rows && innermost_.iterations >= tuning_.large_kernel)
      return "it would leave no work for other threads";
    const Sym& inner = reduction->variables.back();
    if (place.reduces && typical(sym::extent_of(inner)) >= static_cast<double>(tuning_.long_loop) &&
        !walks_memory_in_order(id, inner)) {
      return "it needs its own loop order";
    }
    return nullptr;
  }

  const Fusion& fusion_;
  const ir::Graph& graph_;
  const Tuning::Fusing& tuning_;
  std::vector<Loop> loops_;
  Loop innermost_;
  /// Of each term with all that it needs.
  std::vector<int> costs_;
};

}  // namespace

std::vector<ir::Value> costly_nodes(const Fusion& fusion, const ir::Graph& graph,
                                    const Tuning::Fusing& tuning) {
  return Analysis(fusion, graph, tuning).run();
}

}  // namespace wick::compiler
