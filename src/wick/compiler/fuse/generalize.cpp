#include "wick/compiler/fuse/generalize.h"

#include <algorithm>
#include <map>

#include "wick/sym/bindings.h"
#include "wick/sym/node.h"
#include "wick/sym/polynomial.h"

namespace wick::compiler {
namespace {

// A launch of this many steps pays for a variant of its kernel, which knows a little more.
constexpr int64_t large_launch = 1 << 15;
/// Strides and divisors up to this stay, since shuffles can serve them.
constexpr int64_t small_step = 4;
/// So do the sides of windows and the widths of margins, which can be unrolled.
constexpr int64_t small_span = 8;
/// The ranges that a loop is said to lie in, if it does: a reduction that needs no second total,
/// rows enough to share among threads, and a row that fills vectors but is no more than a task.
constexpr sym::Range short_reduction{1, 64};
constexpr sym::Range many_rows{16, 1 << 27};
constexpr sym::Range usual_row{16, 2048};

bool is_large(const Fusion& fusion) {
  const auto steps_of = [](const Shape& sizes) {
    double steps = 1;
    for (const Sym& size : sizes) steps *= static_cast<double>(sym::estimate(size));
    return steps;
  };
  double window = 1;
  for (const Term& term : fusion.terms) {
    if (const auto* reduction = term.as<Term::Reduction>())
      window = std::max(window, steps_of(Operand{0, reduction->variables}.sizes()));
  }
  return !fusion.composite && steps_of(fusion.result.sizes()) * window >= large_launch;
}

/// An order for operands that commute, which unlike their canonical one does not depend on the
/// sizes.
std::pair<int64_t, int> place_of(const Sym& operand) {
  const Sym& number = sym::is(operand, sym::Kind::NonNegative) ? operand.node()->args[0] : operand;
  const std::vector<Sym> variables = sym::variables_of(number);
  if (variables.empty()) return {-1, 0};
  const Sym first = std::ranges::min(variables, {}, sym::id_of);
  const std::optional<Sym> slope = sym::stride_along(number, first);
  if (!slope) return {sym::id_of(first), 0};
  return {sym::id_of(first), known(*slope > 0) ? 1 : -1};
}

class Generalizer {
 public:
  Generalized run(const Fusion& fusion) {
    is_large_ = is_large(fusion);
    if (is_large_) note_loops(fusion);
    result_.fusion = rewrite(
        fusion,
        {.expression = [&](const Sym& expression) { return lift(expression); },
         .loops =
             [&](std::vector<Sym>& loops) {
               for (Sym& loop : loops) loop = lift(loop);
             },
         .add = [&](Terms& terms, Term term) { return lift_constant(terms, std::move(term)); }});
    return std::move(result_);
  }

 private:
  void note_loops(const Fusion& fusion) {
    const auto note = [&](const Sym& variable, sym::Range range) {
      const Sym& extent = sym::extent_of(variable);
      if (!extent.is_constant()) return;
      const bool fits = range.min <= extent.value() && extent.value() <= range.max;
      ranges_.emplace(sym::id_of(variable),
                      fits ? range : sym::Range{1, range_for(extent, true).max});
    };
    for (const Term& term : fusion.terms) {
      const auto* reduction = term.as<Term::Reduction>();
      if (reduction == nullptr) continue;
      for (const Sym& variable : reduction->variables) {
        if (const Sym& side = sym::extent_of(variable);
            side.is_constant() && side.value() <= small_span)
          variables_.emplace(sym::id_of(variable), variable);
        note(variable, short_reduction);
      }
    }
    const sym::Index& axes = fusion.result.axes;
    if (axes.size() < 2) return;
    note(axes.back(), usual_row);
    row_ = axes.back();
    if (!fusion.terms.has_reduction()) return;
    for (size_t i = 0; i + 1 < axes.size(); ++i) note(axes[i], many_rows);
  }

  /// For a condition that holds in all of a row but for a narrow margin at one end.
  std::optional<Sym> lift_margin(const Sym& gap) {
    if (!row_) return std::nullopt;
    const auto is_narrow = [](const Sym& width) {
      return width.is_constant() && width.value() > 0 && width.value() <= small_span;
    };
    if (const Sym width = *row_ - gap; is_narrow(width)) return lift(*row_) - width;
    const Sym width = sym::extent_of(*row_) - 1 - *row_ - gap;
    if (!is_narrow(width)) return std::nullopt;
    const Sym row = lift(*row_);
    return sym::extent_of(row) - 1 - row - width;
  }

  Sym parameter(const Sym& value, sym::Range range) {
    result_.values.emplace_back(Sym::symbol(fmt::format("p{}", result_.values.size()), range),
                                value);
    return result_.values.back().first;
  }

  /// 0 and 1 stay, since they decide the structure: a broadcast, or a contiguous run.
  Sym lift_number(const Sym& value) {
    if (value.is(0) || value.is(1) || value.is(-1)) return value;
    return parameter(value, range_for(value, known(value >= 0)));
  }

  Sym lift_step(const Sym& step) {
    return is_large_ && step.is_constant() && std::abs(step.value()) <= small_step
               ? step
               : lift_number(step);
  }

  /// Sums of a few moderate numbers fit in 32 bits, which halves the work on vectors of indices.
  static sym::Range range_for(const Sym& value, bool is_natural) {
    constexpr int64_t moderate = 1 << 27;
    sym::Range range;
    if (known(-moderate <= value && value <= moderate)) range = {-moderate, moderate};
    if (is_natural) range.min = 0;
    return range;
  }

  Sym lift(const Sym& expression) {
    if (!sym::has_index(expression)) return lift_number(expression);
    if (sym::is(expression, sym::Kind::Sum)) return lift_parts(expression);
    // A padding's guard and its selection must stay one condition, and a shared part one value.
    if (!lifted_.contains(expression)) lifted_.emplace(expression, lift_parts(expression));
    return lifted_.at(expression);
  }

  Sym lift_parts(const Sym& expression) {
    const sym::Node& node = *expression.node();
    if (node.kind == sym::Kind::Index) {
      const auto [entry, is_new] = variables_.try_emplace(node.value);
      if (is_new) {
        const auto noted = ranges_.find(node.value);
        const sym::Range range =
            noted != ranges_.end() ? noted->second : range_for(node.args[0], true);
        entry->second = sym::variable(node.value, parameter(node.args[0], range));
      }
      return entry->second;
    }
    if (node.kind == sym::Kind::Sum) return lift_sum(expression);
    if (node.kind == sym::Kind::NonNegative) {
      if (const std::optional<Sym> gap = lift_margin(node.args[0]))
        return sym::rebuild(node, {*gap});
    }
    if (node.kind == sym::Kind::FloorDiv && !sym::has_index(node.args[1]))
      return sym::rebuild(node, {lift(node.args[0]), lift_step(node.args[1])});
    std::vector<Sym> args = node.args;
    if (node.kind == sym::Kind::Min || node.kind == sym::Kind::Max || node.kind == sym::Kind::And)
      std::ranges::sort(args, {}, place_of);
    for (Sym& arg : args) arg = lift(arg);
    return sym::rebuild(node, args);
  }

  /// The canonical order of terms depends on the sizes, so they are taken in the order of their
  /// variables, which does not.
  Sym lift_sum(const Sym& sum) {
    std::vector<sym::Term> terms = sym::terms_of(sum);
    std::ranges::sort(terms, {}, [](const sym::Term& term) { return place_of(term.monomial); });
    Sym lifted = 0;
    for (const auto& [coefficient, monomial] : terms) {
      const Sym factor =
          sym::has_index(monomial) ? lift_step(coefficient) : lift_number(coefficient);
      lifted += factor * lift(monomial);
    }
    return lifted;
  }

  TermId lift_constant(Terms& terms, Term term) {
    const auto* constant = term.as<Term::Constant>();
    if (constant == nullptr || term.dtype == DType::Bool) return terms.add(std::move(term));
    const DType carrier = is_floating(term.dtype) ? DType::Float64 : DType::Int64;
    const Sym bits = parameter(static_cast<int64_t>(constant->value.to(carrier).bits()), {});
    const TermId raw = terms.add({Term::Index{bits}, {}, DType::Int64});
    const TermId wide = terms.add({Term::Apply{ir::ScalarOp::Bitcast}, {raw}, carrier});
    return terms.add({Term::Apply{ir::ScalarOp::Cast}, {wide}, term.dtype});
  }

  Generalized result_;
  bool is_large_ = false;
  std::map<int64_t, Sym> variables_;
  std::map<int64_t, sym::Range> ranges_;
  /// The innermost of several axes, in a large launch.
  std::optional<Sym> row_;
  sym::Map<Sym> lifted_;
};

}  // namespace

Sym Generalized::specialize(const Sym& expression) const {
  if (values.empty()) return expression;
  return sym::replace_symbols(expression, [&](const Sym& symbol) -> std::optional<Sym> {
    for (const auto& [parameter, value] : values) {
      if (same(parameter, symbol)) return value;
    }
    return std::nullopt;
  });
}

Generalized generalize(const Fusion& fusion) { return Generalizer().run(fusion); }

}  // namespace wick::compiler
