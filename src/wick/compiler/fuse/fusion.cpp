#include "wick/compiler/fuse/fusion.h"

#include <algorithm>

#include "wick/base/overloaded.h"

namespace wick::compiler {
namespace {

std::string loops_text(const std::vector<Sym>& variables) {
  std::string text;
  for (const Sym& variable : variables) {
    text +=
        variable.is_constant() ? " 0" : fmt::format(" {}<{}", variable, sym::extent_of(variable));
  }
  return text;
}

std::string to_string(const Term& term) {
  const Overloaded kind{
      [](const Term::Constant& t) { return wick::to_string(t.value); },
      [](const Term::Index& t) { return fmt::format("index {}", t.value); },
      [](const Term::Load& t) { return fmt::format("a{}[{}]", t.array, t.offset); },
      [](const Term::Apply& t) { return ir::to_string(t.op); },
      [](const Term::Position& t) { return "position" + loops_text({t.variable}); },
      [](const Term::Reduction& t) {
        return fmt::format("reduce {}{}", t.combiner, loops_text(t.variables));
      },
      [](const Term::Checked&) { return std::string("checked"); },
      [](const Term::Product&) { return std::string("product"); }};
  std::string text = wick::to_string(term.dtype) + " " + std::visit(kind, term.kind);
  for (const TermId operand : term.operands) text += " t" + std::to_string(operand);
  if (!term.guard.as_int().is(1)) text += " if " + wick::to_string(term.guard);
  return text;
}

void identify(sym::Identity& identity, const Term& term) {
  const Overloaded fields{[&](const Term::Constant& t) { identity.add(t.value); },
                          [&](const Term::Index& t) { identity.add(t.value); },
                          [&](const Term::Load& t) { identity.add(t.array, t.offset); },
                          [&](const Term::Apply& t) { identity.add(t.op); },
                          [&](const Term::Position& t) { identity.add(t.variable); },
                          [&](const Term::Reduction& t) { identity.add(t.combiner, t.variables); },
                          []<class T>(const T&) { static_assert(std::is_empty_v<T>); }};
  const auto& [kind, operands, dtype, guard, node, free] = term;
  identity.add(kind.index(), operands, dtype, guard);
  std::visit(fields, kind);
}

/// The term's own index expression, if it has one.
template <class T>
auto* expression_of(T& term) {
  auto* index = std::get_if<Term::Index>(&term.kind);
  auto* load = std::get_if<Term::Load>(&term.kind);
  auto* offset = load != nullptr ? &load->offset : nullptr;
  return index != nullptr ? &index->value : offset;
}

}  // namespace

bool Term::depends_on(const Sym& variable) const {
  return std::ranges::binary_search(free, sym::id_of(variable));
}

TermId Terms::add(Term term) {
  sym::Identity identity;
  identify(identity, term);
  const auto [entry, is_new] = by_identity_.try_emplace(std::move(identity), size());
  if (!is_new) return entry->second;
  std::vector<int64_t>& free = term.free;
  free.clear();
  const auto note = [&](const Sym& expression) {
    for (const Sym& variable : sym::variables_of(expression)) free.push_back(sym::id_of(variable));
  };
  note(term.guard.as_int());
  if (const Sym* expression = expression_of(term)) note(*expression);
  for (const TermId id : term.operands) {
    const Term& operand = terms_[id];
    free.insert(free.end(), operand.free.begin(), operand.free.end());
    if (const auto* position = operand.as<Term::Position>())
      std::erase(free, sym::id_of(position->variable));
  }
  if (const auto* reduction = term.as<Term::Reduction>()) {
    for (const Sym& variable : reduction->variables) std::erase(free, sym::id_of(variable));
  }
  std::ranges::sort(free);
  free.erase(std::unique(free.begin(), free.end()), free.end());
  terms_.push_back(std::move(term));
  return size() - 1;
}

bool Terms::has_reduction() const {
  return std::ranges::any_of(
      terms_, [](const Term& term) { return term.as<Term::Reduction>() != nullptr; });
}

bool Terms::can_fail(const Term& term) const {
  const auto* apply = term.as<Term::Apply>();
  if (apply == nullptr || !ir::can_fail(apply->op, term.dtype))
    return term.as<Term::Position>() != nullptr;
  const auto* divisor = terms_[term.operands[1]].as<Term::Constant>();
  return divisor == nullptr || divisor->value.bits() == 0;
}

bool Terms::can_fail() const {
  return std::ranges::any_of(terms_, [&](const Term& term) { return can_fail(term); });
}

std::vector<TermId> Terms::reachable(TermId root) const {
  std::vector<bool> needed(root + 1);
  needed[root] = true;
  std::vector<TermId> found;
  for (TermId id = root; id >= 0; --id) {
    if (!needed[id]) continue;
    found.push_back(id);
    for (const TermId operand : terms_[id].operands) needed[operand] = true;
  }
  std::ranges::reverse(found);
  return found;
}

Shape Operand::sizes() const {
  Shape sizes;
  for (const Sym& axis : axes) sizes.push_back(axis.is_constant() ? Sym(1) : sym::extent_of(axis));
  return sizes;
}

const ir::Composite::Claim& Fusion::claim() const {
  if (!composite || !composite->claim) internal_error("the fusion has no claimed composite");
  return *composite->claim;
}

size_t independent_axes(const Fusion& fusion) {
  const std::vector<Sym>& axes = fusion.result.axes;
  size_t count = axes.size();
  for (const Term& term : fusion.terms) {
    const auto is_axis = [&](int64_t id) { return std::ranges::count(axes, id, sym::id_of) > 0; };
    if (term.as<Term::Reduction>() == nullptr || !std::ranges::all_of(term.free, is_axis)) continue;
    const auto deepest = std::find_if(axes.rbegin(), axes.rend(),
                                      [&](const Sym& axis) { return term.depends_on(axis); });
    count = std::min<size_t>(count, axes.rend() - deepest);
  }
  return count;
}

void for_each_expression(const Fusion& fusion, const std::function<void(const Sym&)>& visit) {
  visit(fusion.offset);
  for (const Term& term : fusion.terms) {
    if (const Sym* expression = expression_of(term)) visit(*expression);
    if (!term.guard.as_int().is_constant()) visit(term.guard.as_int());
  }
}

Fusion rewrite(const Fusion& fusion, const Rewriter& rewriter) {
  Fusion result = fusion;
  result.terms = {};
  std::vector<TermId> replacement;
  for (Term term : fusion.terms) {
    for (TermId& operand : term.operands) operand = replacement[operand];
    if (Sym* expression = expression_of(term)) *expression = rewriter.expression(*expression);
    if (auto* position = std::get_if<Term::Position>(&term.kind))
      position->variable = rewriter.expression(position->variable);
    if (auto* reduction = std::get_if<Term::Reduction>(&term.kind))
      rewriter.loops(reduction->variables);
    term.guard = SymBool(rewriter.expression(term.guard.as_int()));
    replacement.push_back(rewriter.add(result.terms, std::move(term)));
  }
  const auto update = [&](Operand& operand) {
    operand.term = replacement[operand.term];
    rewriter.loops(operand.axes);
  };
  update(result.result);
  std::ranges::for_each(result.operands, update);
  result.offset = rewriter.expression(fusion.offset);
  if (fusion.scanned) result.scanned = rewriter.expression(*fusion.scanned);
  return result;
}

sym::Identity identity_of(const Fusion& fusion) {
  const auto& [arrays, terms, result, offset, variable_count, ordered, separable, combiner, scanned,
               checks, composite, operands] = fusion;
  sym::Identity identity;
  identity.add(arrays, terms.size(), result.term, result.axes, offset, ordered, separable, combiner,
               scanned, checks, composite.has_value(), operands.size());
  for (const Term& term : terms) identify(identity, term);
  for (const Operand& operand : operands) identity.add(operand.term, operand.axes);
  if (composite) identify(identity, *composite);
  return identity;
}

std::string to_string(const Fusion& fusion) {
  std::string text = fmt::format("arrays {}\n", join(fusion.arrays));
  for (TermId id = 0; id < fusion.terms.size(); ++id)
    text += fmt::format("t{}: {}\n", id, to_string(fusion.terms[id]));
  for (const Operand& operand : fusion.operands)
    text += fmt::format("operand t{} over{}\n", operand.term, loops_text(operand.axes));
  if (fusion.composite) text += ir::to_string(*fusion.composite) + "\n";
  if (fusion.checks != Fusion::Checks::Inline)
    text += fusion.checks == Fusion::Checks::Only ? "checks only\n" : "checks done\n";
  if (fusion.scanned) text += fmt::format("scan{}\n", loops_text({*fusion.scanned}));
  return text + fmt::format("a0[{}] {}= t{} over{}{}\n", fusion.offset,
                            fusion.combiner ? ir::to_string(*fusion.combiner) : "",
                            fusion.result.term, loops_text(fusion.result.axes),
                            std::string(fusion.ordered ? " in order" : "") +
                                (fusion.separable ? " separably" : ""));
}

}  // namespace wick::compiler
