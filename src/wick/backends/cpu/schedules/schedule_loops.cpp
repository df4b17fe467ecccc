// Tasks over the outer axes, then loops over the rest. Each term is computed in the outermost loop
// that has all its variables, which is what makes a softmax or a norm one pass over each row.
#include <algorithm>
#include <map>
#include <ranges>

#include "wick/backends/cpu/schedules/prefetch_rows.h"
#include "wick/backends/cpu/schedules/schedules.h"
#include "wick/backends/cpu/schedules/task_division.h"
#include "wick/backends/cpu/schedules/vector_choice.h"
#include "wick/compiler/fuse/term_emitter.h"

namespace wick::cpu {
namespace {

using compiler::Fusion;
using compiler::Term;
using compiler::TermId;
using kir::ScalarOp;
using kir::Value;

/// A part of a loop.
struct Run {
  Sym start;
  Sym count;
  /// Bounds the count.
  Sym most;
  /// Conditions of the fusion that are true throughout.
  Shape holds;
  /// The estimate of the work leaves it out.
  bool is_minor = false;
};

/// One point of the kernel.
struct Scope {
  compiler::TermEmitter terms;
  std::vector<int64_t> bound;
  /// Of the vector loop that it is in, or 0.
  int64_t lanes = 0;
  /// How often this point is reached in all tasks together.
  Sym visits = 1;
  /// How many copies of this point unrolling has made.
  int64_t copies = 1;
  /// Terms that an earlier loop left in scratch memory, with that loop's variable.
  std::map<TermId, std::pair<Value, Sym>> kept;

  Scope with(const Sym& variable, const Sym& value, int64_t own_lanes = 0) const {
    Scope inner = *this;
    inner.terms.bind(variable, value);
    inner.bound.push_back(sym::id_of(variable));
    inner.lanes = std::max(lanes, own_lanes);
    inner.visits *= sym::extent_of(variable);
    return inner;
  }
};

class Scheduler {
 public:
  Scheduler(const Fusion& fusion, const Target& target)
      : fusion_(fusion),
        terms_(fusion.terms),
        target_(target),
        tuning_(target.tuning.loops),
        division_(divide_axes(fusion, target)),
        builder_(product(division_.counts), fusion.variable_count) {}

  kir::Kernel run() {
    Scope scope{{builder_, fusion_}};
    sym::Index task = sym::unflatten(builder_.task(), division_.counts);
    for (size_t i = 0; i < task.size(); ++i) {
      task[i] = builder_.named(task[i], division_.counts[i]);
      const size_t axis = division_.banded && i >= *division_.banded ? i + 1 : i;
      if (i < division_.parallel) scope = scope.with(fusion_.result.axes[axis], task[i]);
    }
    if (division_.owned) owner_ = task.back();
    if (division_.chunk != 0) chunk_start_ = task.back() * division_.chunk;
    if (division_.banded) {
      const Sym& axis = fusion_.result.axes[*division_.banded];
      const Sym first = task.end()[-2] * division_.band;
      builder_.loop(sym::min(sym::extent_of(axis) - first, division_.band), division_.band,
                    [&](const Sym& row) {
                      loop_over_axes(scope.with(axis, first + row), division_.parallel + 1);
                    });
    } else {
      loop_over_axes(std::move(scope), division_.parallel);
    }
    return builder_.finish(work_ / target_.lanes);
  }

 private:
  /// Runs `body` only for the rows of a scatter that are the task's, once their position is known.
  void if_owned(Scope scope, const std::function<void(Scope)>& body) {
    const std::optional<TermId>& owned = division_.owned;
    if (!owned || scope.terms.has(*owned) || !is_ready(scope, *owned))
      return body(std::move(scope));
    const Value position = compute(scope, *owned);
    const Sym& places = sym::extent_of(terms_[*owned].as<Term::Position>()->variable);
    const Sym each = sym::max(sym::ceil_div(places, division_.counts.back()), 1);
    builder_.when((builder_.index(owner_ * each) <= position) &
                      (position < builder_.index((owner_ + 1) * each)),
                  [&] { body(std::move(scope)); });
  }

  void loop_over_axes(Scope scope, size_t depth) {
    if_owned(std::move(scope), [&](Scope owned) { loop_from_axis(std::move(owned), depth); });
  }

  void loop_from_axis(Scope scope, size_t depth) {
    const std::vector<Sym>& axes = fusion_.result.axes;
    hoist(scope, fusion_.result.term);
    if (depth == axes.size())
      return fusion_.scanned ? scan(scope, *fusion_.scanned)
                             : store(scope, compute(scope, fusion_.result.term));
    const Sym& extent = sym::extent_of(axes[depth]);
    if (depth + 1 < axes.size() || !division_.vector)
      return loop(scope, depth, 0, {0, extent, extent});
    const int64_t chunk = division_.chunk;
    const Shape edges = edges_along(fusion_, axes[depth], tuning_);
    const std::optional<Interior> interior = interior_along(fusion_, axes[depth]);
    // The edges of a row of unknown length leave out the one near its end.
    if (chunk == 0 && edges.size() > 2 && (extent.is_constant() || !interior)) {
      for (size_t i = 1; i < edges.size(); ++i) {
        const Sym count = edges[i] - edges[i - 1];
        loop(scope, depth, count.is(1) ? 0 : lanes_for(count), {edges[i - 1], count, count});
      }
      return;
    }
    const Run whole = chunk != 0 ? Run{chunk_start_, sym::min(extent - chunk_start_, chunk), chunk}
                                 : Run{0, extent, extent};
    if (interior) return loop_around(scope, whole, *interior);
    if (extent.is_constant()) return loop(scope, depth, lanes_for(whole.most), whole);
    loop_of_any_length(scope, lanes_for(whole.most), whole);
  }

  void loop(const Scope& scope, size_t depth, int64_t lanes, const Run& run) {
    builder_.vector_loop(lanes, run.count, run.most, [&](const Sym& i) {
      Scope inner = scope.with(fusion_.result.axes[depth], run.start + i, lanes);
      // A chunk's count is that of one task among many.
      if (run.count.is_constant() &&
          (division_.chunk == 0 || depth + 1 < fusion_.result.axes.size()))
        inner.visits = scope.visits * run.count;
      if (run.is_minor) inner.visits = 0;
      for (const Sym& condition : run.holds) inner.terms.assume(condition);
      if (depth + 2 != fusion_.result.axes.size())
        return loop_over_axes(std::move(inner), depth + 1);
      if_owned(std::move(inner), [&](Scope row) {
        prefetch_rows(builder_, fusion_, scope.terms, run.start + i, target_);
        loop_over_axes(std::move(row), depth + 1);
      });
    });
  }

  /// What wide vectors leave goes to single ones, and a very short rest to scalars.
  void loop_of_any_length(const Scope& scope, int64_t widest, Run run) {
    const size_t depth = fusion_.result.axes.size() - 1;
    // The addresses of a wider gather would not stay in registers.
    if (gathers_along(terms_, fusion_.result.axes[depth])) widest = target_.lanes;
    if (terms_.has_reduction() || fusion_.scanned) return loop(scope, depth, widest, run);
    if (run.count.is_constant() && run.count.value() <= tuning_.most_scalar_steps &&
        terms_.size() <= tuning_.most_scalar_terms) {
      for (int64_t i = 0; i < run.count.value(); ++i)
        loop(scope, depth, 0, {run.start + i, 1, 1, run.holds, true});
      return;
    }
    if (widest > target_.lanes) {
      const Sym count = builder_.named(run.count / widest, run.most / widest + 1) * widest;
      loop(scope, depth, widest, {run.start, count, run.most, run.holds, run.is_minor});
      run = {run.start + count, run.count % widest, widest, run.holds, true};
    }
    const SymBool is_short =
        terms_.size() <= tuning_.most_scalar_terms ? run.count <= tuning_.most_scalar_steps : false;
    builder_.when(!is_short, [&] { loop(scope, depth, target_.lanes, run); });
    run.is_minor = true;
    builder_.when(is_short, [&] { loop(scope, depth, 0, run); });
  }

  /// The innermost loop in three runs, of which the middle one tests for no padding.
  void loop_around(const Scope& scope, const Run& whole, const Interior& interior) {
    Sym begin = 0;
    Sym end = whole.count;
    for (const Sym& each : interior.starts)
      begin = sym::max(begin, scope.terms.resolve(each) - whole.start);
    for (const Sym& each : interior.ends)
      end = sym::min(end, scope.terms.resolve(each) - whole.start);
    begin = builder_.named(sym::min(begin, whole.count), whole.most + 1);
    end = sym::max(begin, end);
    if (!(whole.count - end).is_constant()) end = builder_.named(end, whole.most + 1);
    const auto part = [&](const Sym& from, const Sym& to) {
      return Run{
          whole.start + from, builder_.named(to - from, whole.most + 1), whole.most, {}, true};
    };
    const Run middle = part(begin, end);
    loop_of_any_length(scope, target_.lanes, part(0, begin));
    loop_of_any_length(scope, lanes_for(whole.most),
                       {middle.start, middle.count, whole.most, interior.conditions});
    loop_of_any_length(scope, target_.lanes, part(end, whole.count));
  }

  /// Wide values of eight bytes, or very many of them, would not stay in registers.
  int64_t lanes_for(const Sym& count) const {
    // A row's position is worked out before its loop.
    const auto is_per_row = [&](const Term& term) {
      return !terms_.has_reduction() && !fusion_.result.axes.empty() && !fusion_.scanned &&
             !term.depends_on(fusion_.result.axes.back());
    };
    const auto is_wide = [&](const Term& term) {
      return size_of(term.dtype) > 4 && term.operands.size() > 1 && !is_per_row(term);
    };
    const bool crowded =
        terms_.size() > tuning_.most_interleaved_terms || std::ranges::any_of(terms_, is_wide);
    return crowded ? target_.lanes : cpu::lanes_for(target_, count);
  }

  void store(const Scope& scope, Value value) {
    if (fusion_.checks == Fusion::Checks::Only) return;
    const auto [array, offset] = scope.terms.destination();
    if (fusion_.combiner && !fusion_.scanned)
      value = builder_.apply(*fusion_.combiner, {builder_.load(array, offset), value});
    builder_.store(array, offset, value);
    count_work(scope, tuning_.memory_cost);
  }

  void scan(const Scope& scope, const Sym& variable) {
    const DType dtype = fusion_.value().dtype;
    const ScalarOp combiner = fusion_.combiner.value_or(ScalarOp::Add);
    const DType carried = dtype == DType::Float32 ? DType::Float64 : dtype;
    const Value total =
        builder_.declare(builder_.constant(identity(combiner, carried)), scope.lanes);
    builder_.loop(sym::extent_of(variable), [&](const Sym& i) {
      Scope inner = scope.with(variable, i);
      combine(total, combiner, cast(compute(inner, fusion_.result.term), carried));
      store(inner, cast(builder_.read(total), dtype));
    });
  }

  void combine(Value variable, ScalarOp combiner, Value value) {
    builder_.assign(variable, builder_.apply(combiner, {value, builder_.read(variable)}));
  }

  void count_work(const Scope& scope, int cost) {
    work_ += scope.visits * (scope.lanes != 0 ? cost : cost * target_.lanes);
  }

  bool is_ready(const Scope& scope, TermId id) const {
    return std::ranges::all_of(terms_[id].free, [&](int64_t variable) {
      return std::ranges::count(scope.bound, variable) > 0;
    });
  }

  /// Computes all that the term needs and that can be computed here.
  void hoist(Scope& scope, TermId root) {
    std::vector<bool> needed(root + 1);
    needed[root] = true;
    std::vector<TermId> ready;
    for (TermId id = root; id >= 0; --id) {
      if (!needed[id] || scope.terms.has(id)) continue;
      if (is_ready(scope, id)) {
        ready.push_back(id);
      } else if (!scope.kept.contains(id)) {
        for (const TermId operand : terms_[id].operands) needed[operand] = true;
      }
    }
    for (const TermId id : std::views::reverse(ready)) compute(scope, id);
  }

  Value compute(Scope& scope, TermId id) {
    if (scope.terms.has(id)) return scope.terms.get(id);
    const Term& term = terms_[id];
    if (const auto kept = scope.kept.find(id); kept != scope.kept.end()) {
      scope.terms.set(id,
                      builder_.load(kept->second.first, scope.terms.resolve(kept->second.second)));
    } else if (const auto* reduction = term.as<Term::Reduction>()) {
      scope.terms.set(id, reduce(scope, id, *reduction));
    } else if (const std::optional<TermId> chosen = scope.terms.decided(id)) {
      compute(scope, *chosen);
    } else {
      for (const TermId operand : term.operands) compute(scope, operand);
      count_work(scope, own_cost(term));
    }
    return scope.terms.get(id);
  }

  int own_cost(const Term& term) const {
    if (const auto* apply = term.as<Term::Apply>()) return ir::cost(apply->op);
    if (term.as<Term::Reduction>() != nullptr) return tuning_.worth_keeping + 1;
    return term.as<Term::Load>() != nullptr ? tuning_.memory_cost : 0;
  }

  /// The costly terms of a row's reduction that a later loop over the same row needs too.
  std::vector<TermId> terms_to_keep(const Scope& scope, TermId reduction,
                                    const Sym& variable) const {
    std::vector<bool> inside(terms_.size());
    inside[terms_[reduction].operands[0]] = true;
    for (TermId id = reduction; id >= 0; --id) {
      inside[id] = inside[id] && terms_[id].depends_on(variable);
      if (!inside[id] || scope.kept.contains(id)) continue;
      for (const TermId operand : terms_[id].operands) inside[operand] = true;
    }
    std::vector<int> cost(terms_.size());
    std::vector<TermId> chosen;
    for (TermId id = 0; id < terms_.size(); ++id) {
      const Term& term = terms_[id];
      if (inside[id] && !scope.kept.contains(id)) cost[id] = own_cost(term);
      for (const TermId operand : term.operands) {
        if (inside[id]) cost[id] = std::min(cost[id] + cost[operand], 2 * tuning_.worth_keeping);
        const bool wanted = !inside[id] && id != reduction &&
                            cost[operand] > tuning_.worth_keeping &&
                            std::ranges::count(chosen, operand) == 0;
        // A position's variable would be lost, and a term of an inner loop has no one value.
        const auto is_known = [&](int64_t other) {
          return other == sym::id_of(variable) || std::ranges::count(scope.bound, other) > 0;
        };
        if (wanted && terms_[operand].as<Term::Position>() == nullptr &&
            std::ranges::all_of(terms_[operand].free, is_known))
          chosen.push_back(operand);
      }
    }
    return chosen;
  }

  /// The loops of one reduction.
  struct Nest {
    const Term::Reduction& reduction;
    TermId body;
    /// Of its innermost loop, or 0.
    int64_t lanes;
    bool unrolled;
    /// Partial sums are float32 and their total is float64.
    bool two_level;
    Value total;
    std::vector<std::pair<TermId, Value>> keep;
  };

  Value reduce(Scope& scope, TermId id, const Term::Reduction& reduction) {
    const Term& term = terms_[id];
    const TermId body = term.operands[0];
    const Sym& innermost = reduction.variables.back();
    hoist(scope, body);
    Sym steps = 1;
    for (const Sym& variable : reduction.variables) steps *= sym::extent_of(variable);
    const bool in_vector = scope.lanes != 0;
    const bool vector = !in_vector && takes_lanes(terms_, body, innermost, target_);
    const int64_t lanes = vector ? lanes_for(sym::extent_of(innermost)) : 0;
    const bool two_level =
        reduction.combiner == ScalarOp::Add && term.dtype == DType::Float32 &&
        !known(steps <= target_.tuning.splitting.exact_steps * std::max<int64_t>(lanes, 1));
    const Value start =
        builder_.constant(identity(reduction.combiner, two_level ? DType::Float64 : term.dtype));
    const bool unrolled = in_vector && steps.is_constant() &&
                          steps.value() * scope.copies <= tuning_.most_unrolled_steps;
    Nest nest{reduction, body,      lanes,
              unrolled,  two_level, builder_.declare(start, std::max(lanes, scope.lanes))};
    if (reduction.variables.size() == 1 && !in_vector) {
      for (const TermId each : terms_to_keep(scope, id, innermost))
        nest.keep.emplace_back(each, builder_.scratch(terms_[each].dtype, steps));
    }
    loop_over_reduced(scope, nest, 0);
    for (const auto& [each, array] : nest.keep)
      scope.kept.emplace(each, std::pair(array, innermost));
    const Value total = builder_.read(nest.total);
    return cast(vector ? builder_.fold(reduction.combiner, total) : total, term.dtype);
  }

  void loop_over_reduced(Scope scope, const Nest& nest, size_t depth) {
    const Sym& variable = nest.reduction.variables[depth];
    const Sym& extent = sym::extent_of(variable);
    const bool innermost = depth + 1 == nest.reduction.variables.size();
    const int64_t lanes = innermost ? nest.lanes : 0;
    hoist(scope, nest.body);
    const auto run = [&](const Sym& start, const Sym& count, const Sym& most, Value sum) {
      const auto step = [&](const Sym& i) {
        Scope inner = scope.with(variable, start + i, lanes);
        if (nest.unrolled) inner.copies *= count.value();
        innermost ? accumulate(inner, nest, sum)
                  : loop_over_reduced(std::move(inner), nest, depth + 1);
      };
      if (!nest.unrolled) return builder_.vector_loop(lanes, count, most, step);
      for (int64_t i = 0; i < count.value(); ++i) step(i);
    };
    if (!innermost || !nest.two_level) return run(0, extent, extent, nest.total);
    const int64_t length = target_.tuning.splitting.exact_steps * std::max<int64_t>(lanes, 1);
    builder_.loop(sym::ceil_div(extent, length), [&](const Sym& piece) {
      const Value partial =
          builder_.declare(builder_.constant(0, DType::Float32), std::max(lanes, scope.lanes));
      run(piece * length, sym::min(extent - piece * length, length), length, partial);
      combine(nest.total, ScalarOp::Add, cast(builder_.read(partial), DType::Float64));
    });
  }

  void accumulate(Scope& scope, const Nest& nest, Value sum) {
    for (const auto& [id, array] : nest.keep) {
      builder_.store(array, scope.terms.resolve(nest.reduction.variables.back()),
                     compute(scope, id));
    }
    count_work(scope, 2);
    const Term& body = terms_[nest.body];
    const auto* apply = body.as<Term::Apply>();
    const bool is_product = apply != nullptr && apply->op == ScalarOp::Mul &&
                            !scope.terms.has(nest.body) && !scope.kept.contains(nest.body);
    if (is_product && nest.reduction.combiner == ScalarOp::Add && is_floating(body.dtype)) {
      const Value a = compute(scope, body.operands[0]);
      const Value b = compute(scope, body.operands[1]);
      builder_.assign(sum, fma(a, b, builder_.read(sum)));
    } else {
      combine(sum, nest.reduction.combiner, compute(scope, nest.body));
    }
  }

  const Fusion& fusion_;
  const compiler::Terms& terms_;
  const Target& target_;
  const Tuning::Loops& tuning_;
  Division division_;
  kir::Builder builder_;
  Sym chunk_start_;
  /// Which range of a scatter's rows the task has.
  Sym owner_;
  /// In lane-cycles.
  Sym work_;
};

}  // namespace

kir::Kernel schedule_loops(const Fusion& fusion, const Target& target) {
  return Scheduler(fusion, target).run();
}

}  // namespace wick::cpu
