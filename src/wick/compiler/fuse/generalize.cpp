#include "wick/compiler/fuse/generalize.h"

#include <algorithm>
#include <map>

#include "wick/sym/node.h"
#include "wick/sym/polynomial.h"

namespace wick::compiler {
namespace {

class Generalizer {
 public:
  Generalized run(const Fusion& fusion) {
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
    if (!sym::is(expression, sym::Kind::NonNegative)) return lift_parts(expression);
    // A padding's guard and its selection must stay one condition.
    if (!conditions_.contains(expression)) conditions_.emplace(expression, lift_parts(expression));
    return conditions_.at(expression);
  }

  Sym lift_parts(const Sym& expression) {
    const sym::Node& node = *expression.node();
    if (node.kind == sym::Kind::Index) {
      const auto [entry, is_new] = variables_.try_emplace(node.value);
      if (is_new)
        entry->second =
            sym::variable(node.value, parameter(node.args[0], range_for(node.args[0], true)));
      return entry->second;
    }
    if (node.kind == sym::Kind::Sum) return lift_sum(expression);
    std::vector<Sym> args = node.args;
    for (Sym& arg : args) arg = lift(arg);
    return sym::rebuild(node, args);
  }

  /// The canonical order of terms depends on the sizes, so they are taken in the order of their
  /// variables, which does not.
  Sym lift_sum(const Sym& sum) {
    std::vector<sym::Term> terms = sym::terms_of(sum);
    std::ranges::sort(terms, {}, [](const sym::Term& term) {
      const std::vector<Sym> variables = sym::variables_of(term.monomial);
      return variables.empty() ? -1
                               : sym::id_of(*std::ranges::min_element(variables, {}, sym::id_of));
    });
    Sym lifted = 0;
    for (const sym::Term& term : terms)
      lifted += lift_number(term.coefficient) * lift(term.monomial);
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
  std::map<int64_t, Sym> variables_;
  sym::Map<Sym> conditions_;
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
