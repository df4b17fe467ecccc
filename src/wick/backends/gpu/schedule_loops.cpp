// The outer axes are shared out, to single threads or to whole groups. A group's threads share the
// reductions of its row, combine them in local memory, and then share the row's elements.
#include <algorithm>
#include <bit>
#include <span>

#include "wick/backends/gpu/collectives.h"
#include "wick/compiler/fuse/term_emitter.h"
#include "wick/sym/bindings.h"

namespace wick::gpu {
namespace {

using compiler::Fusion;
using compiler::Term;
using compiler::TermId;
using kir::ScalarOp;
using kir::Value;
using Loops = std::span<const Sym>;

int64_t length_of(const Term::Reduction& reduction) {
  return sym::estimate(product(extents_of(reduction.variables)));
}

struct Division {
  Shape outer;
  Shape inner;
  /// How many threads work on one point of the outer axes.
  int64_t team = 1;
};

/// Whether the largest array that is read runs along this axis.
bool reads_along(const Fusion& fusion, const Sym& axis) {
  const auto rank = [](const Term& term) {
    return term.as<Term::Load>() != nullptr ? term.free.size() : 0;
  };
  const auto* load = std::ranges::max_element(fusion.terms, {}, rank)->as<Term::Load>();
  return load != nullptr && sym::stride_along(load->offset, axis).value_or(0).is(1);
}

Division divide(const Fusion& fusion, const Target& target) {
  const int64_t warp = target.tuning.gpu.warp;
  const int64_t largest_group = target.tuning.gpu.largest_group;
  const Shape& axes = fusion.result.axes;
  Division division;
  const size_t independent = compiler::independent_axes(fusion);
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool is_parallel = fusion.ordered
                                 ? fusion.separable && sym::depends_on(fusion.offset, axes[i])
                                 : i < independent;
    (is_parallel ? division.outer : division.inner).push_back(axes[i]);
  }
  if (fusion.ordered) return division;
  int64_t longest = sym::estimate(fusion.scanned ? sym::extent_of(*fusion.scanned)
                                                 : product(extents_of(division.inner)));
  for (const Term& term : fusion.terms) {
    if (const auto* reduction = term.as<Term::Reduction>(); reduction != nullptr && !fusion.scanned)
      longest = std::max(longest, length_of(*reduction));
  }
  const bool has_columns = !division.outer.empty() && reads_along(fusion, division.outer.back()) &&
                           sym::estimate(product(extents_of(division.outer))) >= warp;
  if (longest >= 2 * warp && !has_columns && target.limits.group_size >= largest_group)
    division.team = std::clamp<int64_t>(static_cast<int64_t>(std::bit_floor<uint64_t>(longest / 4)),
                                        warp, largest_group);
  return division;
}

/// One point of the kernel.
struct Scope {
  compiler::TermEmitter terms;
  std::vector<int64_t> bound;
  /// All the threads of the team are here, with the same variables.
  bool together;
};

class Scheduler {
 public:
  Scheduler(const Fusion& fusion, const Target& target)
      : fusion_(fusion),
        terms_(fusion.terms),
        wide_(target.limits.has_float64 ? DType::Float64 : DType::Float32),
        exact_steps_(target.tuning.splitting.exact_steps),
        division_(divide(fusion, target)),
        points_(product(extents_of(division_.outer))),
        group_(division_.team > 1
                   ? division_.team
                   : std::min(target.tuning.gpu.usual_group, target.limits.group_size)),
        builder_(division_.team > 1 ? points_ : sym::ceil_div(points_, group_),
                 fusion.variable_count),
        team_{builder_, group_, builder_.thread(group_)},
        collectives_(team_, target.limits.has_warps) {}

  kir::Kernel run() {
    const Scope scope{{builder_, fusion_}, {}, division_.team > 1};
    Sym steps =
        fusion_.scanned ? sym::extent_of(*fusion_.scanned) : product(extents_of(division_.inner));
    for (const Term& term : terms_) {
      const auto* reduction = term.as<Term::Reduction>();
      if (reduction == nullptr) continue;
      steps += product(extents_of(reduction->variables));
      if (scope.together) collectives_.prepare(term.dtype);
      if (scope.together && term.dtype == DType::Float32) collectives_.prepare(wide_);
    }
    const Sym point = scope.together ? builder_.task() : builder_.task() * group_ + team_.thread;
    builder_.when(scope.together || point < points_, [&] {
      loop_over_axes(with(scope, division_.outer, builder_.named(point, points_)), division_.inner);
    });
    return builder_.finish(points_ * steps);
  }

 private:
  /// With the variables at this position of theirs, in row-major order.
  Scope with(Scope scope, Loops variables, const Sym& position) {
    const sym::Index index = named_index(builder_, position, extents_of(variables));
    for (size_t i = 0; i < variables.size(); ++i) {
      scope.terms.bind(variables[i], index[i]);
      scope.bound.push_back(sym::id_of(variables[i]));
    }
    return scope;
  }

  static Scope apart(Scope scope) {
    scope.together = false;
    return scope;
  }

  /// Computes all that the term needs and that can be computed here. Returns the other reductions.
  std::vector<TermId> hoist(Scope& scope, TermId root) {
    std::vector<TermId> pending;
    const auto is_bound = [&](int64_t id) { return std::ranges::count(scope.bound, id) > 0; };
    for (const TermId id : terms_.reachable(root)) {
      if (scope.terms.has(id)) continue;
      const bool reduces = terms_[id].as<Term::Reduction>() != nullptr;
      if (!std::ranges::all_of(terms_[id].free, is_bound)) {
        if (reduces) pending.push_back(id);
      } else {
        scope.terms.set(id, reduces ? reduce(scope, id) : scope.terms.get(id));
      }
    }
    return pending;
  }

  void loop_over_axes(Scope scope, Loops axes) {
    const std::vector<TermId> pending = hoist(scope, fusion_.result.term);
    if (axes.empty() && fusion_.scanned) return scan(scope, *fusion_.scanned);
    if (axes.empty()) {
      const Value value = scope.terms.get(fusion_.result.term);
      return builder_.when(!scope.together || team_.thread == 0, [&] { store(scope, value); });
    }
    const auto has_own_row = [&](TermId id) {
      const auto is_axis = [&](int64_t each) {
        return std::ranges::count(fusion_.result.axes, each, sym::id_of) > 0;
      };
      return std::ranges::all_of(terms_[id].free, is_axis) && !terms_[id].depends_on(axes.back());
    };
    if (scope.together && std::ranges::none_of(pending, has_own_row)) {
      return team_.share(product(extents_of(axes)),
                         [&](const Sym& i) { loop_over_axes(with(apart(scope), axes, i), {}); });
    }
    builder_.loop(sym::extent_of(axes[0]), [&](const Sym& i) {
      loop_over_axes(with(scope, axes.first(1), i), axes.subspan(1));
    });
  }

  void store(const Scope& scope, Value value) {
    if (fusion_.checks == Fusion::Checks::Only) return;
    const auto [array, offset] = scope.terms.destination();
    if (fusion_.combiner && !fusion_.scanned)
      value = builder_.apply(*fusion_.combiner, {builder_.load(array, offset), value});
    builder_.store(array, offset, value);
  }

  void combine(Value total, ScalarOp combiner, Value value) {
    builder_.assign(total,
                    builder_.apply(combiner, {cast(value, total.dtype), builder_.read(total)}));
  }
  Value start(ScalarOp combiner, DType dtype) {
    return builder_.declare(builder_.constant(identity(combiner, dtype)));
  }

  void scan(const Scope& scope, const Sym& variable) {
    const DType dtype = fusion_.value().dtype;
    const ScalarOp combiner = fusion_.combiner.value_or(ScalarOp::Add);
    const Value total = start(combiner, dtype == DType::Float32 ? wide_ : dtype);
    if (scope.together) return scan_together(apart(scope), variable, combiner, total);
    builder_.loop(sym::extent_of(variable), [&](const Sym& i) {
      Scope inner = with(scope, {&variable, 1}, i);
      hoist(inner, fusion_.result.term);
      combine(total, combiner, inner.terms.get(fusion_.result.term));
      store(inner, cast(builder_.read(total), dtype));
    });
  }

  /// The team takes an element each at a time.
  void scan_together(const Scope& scope, const Sym& variable, ScalarOp combiner, Value total) {
    const Sym length = sym::extent_of(variable);
    builder_.loop(sym::ceil_div(length, group_), [&](const Sym& step) {
      const Sym i = step * group_ + team_.thread;
      const auto at_own_element = [&](const auto& body) {
        builder_.when(i < length,
                      [&] { body(with(scope, {&variable, 1}, builder_.named(i, length))); });
      };
      const Value own = start(combiner, total.dtype);
      at_own_element([&](Scope inner) {
        hoist(inner, fusion_.result.term);
        builder_.assign(own, cast(inner.terms.get(fusion_.result.term), total.dtype));
      });
      const Collectives::Scanned scanned = collectives_.scan(combiner, builder_.read(own));
      at_own_element([&](const Scope& inner) {
        store(inner, cast(builder_.apply(combiner, {builder_.read(total), scanned.running}),
                          fusion_.value().dtype));
      });
      combine(total, combiner, scanned.total);
    });
  }

  Value reduce(Scope scope, TermId id) {
    const Term& term = terms_[id];
    const Term::Reduction& reduction = *term.as<Term::Reduction>();
    // The team shares the longest reduction of a nest, and walks those around it in step.
    const auto is_longer = [&](TermId inner) {
      return length_of(*terms_[inner].as<Term::Reduction>()) >= length_of(reduction);
    };
    const bool shared =
        scope.together && std::ranges::none_of(hoist(scope, term.operands[0]), is_longer);
    const bool is_long =
        reduction.combiner == ScalarOp::Add && term.dtype == DType::Float32 &&
        !known(product(extents_of(reduction.variables)) <= exact_steps_ * (shared ? group_ : 1));
    const Value total = start(reduction.combiner, is_long ? wide_ : term.dtype);
    accumulate(shared ? apart(scope) : scope, term, reduction.variables,
               shared ? team_ : Team{builder_, 1, 0}, total, is_long);
    const Value own = builder_.read(total);
    return cast(shared ? collectives_.fold(reduction.combiner, own) : own, term.dtype);
  }

  void accumulate(Scope scope, const Term& term, Loops variables, const Team& team, Value total,
                  bool is_long) {
    const TermId body = term.operands[0];
    const ScalarOp combiner = term.as<Term::Reduction>()->combiner;
    if (team.size == 1 && variables.size() > 1) {
      return builder_.loop(sym::extent_of(variables[0]), [&](const Sym& i) {
        Scope inner = with(scope, variables.first(1), i);
        hoist(inner, body);
        accumulate(inner, term, variables.subspan(1), team, total, is_long);
      });
    }
    const auto add = [&](const Sym& position, Value sum) {
      Scope inner = with(scope, variables, position);
      hoist(inner, body);
      combine(sum, combiner, inner.terms.get(body));
    };
    const Sym count = product(extents_of(variables));
    // Barriers in the body are better off in one loop than in two.
    if (!is_long || scope.together) return team.share(count, [&](const Sym& i) { add(i, total); });
    const int64_t length = exact_steps_ * team.size;
    builder_.loop(sym::ceil_div(count, length), [&](const Sym& piece) {
      const Value partial = start(combiner, term.dtype);
      const Sym rest = sym::min(count - piece * length, length);
      builder_.loop(team.steps_for(rest), exact_steps_, [&](const Sym& step) {
        add(builder_.named(piece * length + step * team.size + team.thread, count), partial);
      });
      combine(total, combiner, builder_.read(partial));
    });
  }

  const Fusion& fusion_;
  const compiler::Terms& terms_;
  /// What long float32 sums are carried in.
  DType wide_;
  int64_t exact_steps_;
  Division division_;
  Sym points_;
  int64_t group_;
  kir::Builder builder_;
  Team team_;
  Collectives collectives_;
};

}  // namespace

kir::Kernel schedule_loops(const Fusion& fusion, const Target& target) {
  return Scheduler(fusion, target).run();
}

}  // namespace wick::gpu
