#include "wick/compiler/fuse/term_emitter.h"

#include <algorithm>

#include "wick/base/overloaded.h"
#include "wick/sym/node.h"

namespace wick::compiler {

using kir::ScalarOp;
using kir::Value;

TermEmitter::TermEmitter(kir::Builder& builder, const Fusion& fusion)
    : builder_(&builder), fusion_(&fusion), values_(fusion.terms.size()) {
  for (const DType dtype : fusion.arrays)
    arrays_.push_back(builder.argument(std::ssize(arrays_), dtype));
}

void TermEmitter::bind(const Sym& variable, const Sym& value) {
  if (!variable.is_constant()) variables_.emplace(variables_.begin(), sym::id_of(variable), value);
}

Sym TermEmitter::resolve(const Sym& expression) const {
  if (std::ranges::any_of(assumed_, [&](const Sym& each) { return same(each, expression); }))
    return 1;
  if (assumed_.empty() || !sym::is(expression, sym::Kind::And))
    return sym::substitute(expression, variables_);
  SymBool all = true;
  for (const Sym& part : expression.node()->args) all = all && SymBool(resolve(part));
  return all.as_int();
}

TermEmitter TermEmitter::at(const Operand& operand, const sym::Index& index) const {
  TermEmitter inner = *this;
  for (size_t d = 0; d < index.size(); ++d) inner.bind(operand.axes[d], index[d]);
  return inner;
}

Value TermEmitter::get(TermId id) {
  if (const std::optional<Value>& known = values_[id]) return *known;
  const Term& term = fusion_->terms[id];
  if (const std::optional<TermId> chosen = decided(id)) return values_[id].emplace(get(*chosen));
  std::vector<Value> operands;
  operands.reserve(term.operands.size());
  for (const TermId operand : term.operands) operands.push_back(get(operand));
  return values_[id].emplace(compute(term, std::move(operands)));
}

std::optional<TermId> TermEmitter::decided(TermId id) const {
  const Term& term = fusion_->terms[id];
  const auto* apply = term.as<Term::Apply>();
  if (apply == nullptr || apply->op != ScalarOp::Select) return std::nullopt;
  const auto* condition = fusion_->terms[term.operands[0]].as<Term::Index>();
  if (condition == nullptr) return std::nullopt;
  // A load is zero already where its guard is false.
  const Term& first = fusion_->terms[term.operands[1]];
  const auto* second = fusion_->terms[term.operands[2]].as<Term::Constant>();
  if (first.as<Term::Load>() != nullptr && same(first.guard.as_int(), condition->value) &&
      second != nullptr && second->value.bits() == 0)
    return term.operands[1];
  const Sym flag = resolve(condition->value);
  return flag.is_constant() ? std::optional(term.operands[flag.is(0) ? 2 : 1]) : std::nullopt;
}

bool TermEmitter::is_in_memory(const Operand& operand) const {
  return fusion_->terms[operand.term].as<Term::Load>() != nullptr;
}

TermEmitter::Address TermEmitter::address(const Operand& operand, const sym::Index& index) const {
  const Terms& terms = fusion_->terms;
  std::vector<TermId> loads = terms.reachable(operand.term);
  std::erase_if(loads, [&](TermId id) { return terms[id].as<Term::Load>() == nullptr; });
  invariant(!loads.empty(), "a staged operand lies in memory");
  const TermId narrowest = std::ranges::min(loads, {}, [&](TermId id) {
    return std::pair(size_of(terms[id].dtype), -std::ssize(terms[id].free));
  });
  return at(operand, index).address(*terms[narrowest].as<Term::Load>());
}

void TermEmitter::store_product(const sym::Index& index, Value product) const {
  TermEmitter inner = at(fusion_->result, index);
  for (TermId id = 0; id < fusion_->terms.size(); ++id) {
    if (fusion_->terms[id].as<Term::Product>() != nullptr) inner.set(id, product);
  }
  builder_->store(arrays_[0], inner.destination().offset, inner.get(fusion_->result.term));
}

void TermEmitter::check(const Term& term, Value holds, kir::Fault fault,
                        std::vector<Value> details) {
  if (is_trusting_ || fusion_->checks == Fusion::Checks::Done) return;
  const SymBool guard(resolve(term.guard.as_int()));
  builder_->check(guard.as_int().is(1) ? holds : holds | builder_->condition(!guard), fault,
                  std::move(details));
}

Value TermEmitter::compute(const Term& term, std::vector<Value> operands) {
  kir::Builder& builder = *builder_;
  const Overloaded by_kind{
      [&](const Term::Constant& t) { return builder.constant(t.value); },
      [&](const Term::Index& t) {
        return term.dtype == DType::Bool ? builder.condition(SymBool(resolve(t.value)))
                                         : builder.index(resolve(t.value));
      },
      [&](const Term::Load& t) {
        return builder.load(arrays_[t.array], resolve(t.offset),
                            SymBool(resolve(term.guard.as_int())));
      },
      [&](const Term::Apply& t) {
        operands.resize(ir::arity(t.op));
        if (ir::can_fail(t.op, term.dtype)) {
          check(term, operands[1] != builder.constant(0, term.dtype), kir::Fault::DivisionByZero);
        }
        return builder.apply(t.op, operands, term.dtype);
      },
      [&](const Term::Position& t) {
        const Value zero = builder.index(0);
        const Value bound = builder.index(sym::extent_of(t.variable));
        const Value inside = (zero <= operands[0]) & (operands[0] < bound);
        check(term, inside, kir::Fault::IndexOutOfRange, {operands[0], bound});
        const Value safe = select(inside, operands[0], zero);
        const Sym variable = builder.variable(sym::extent_of(t.variable));
        builder.bind(variable, safe);
        bind(t.variable, variable);
        return safe;
      },
      [&](const Term::Checked&) { return operands[0]; },
      [](const auto&) -> Value {
        internal_error("the schedule has not computed a reduction or product");
      }};
  return std::visit(by_kind, term.kind);
}

}  // namespace wick::compiler
