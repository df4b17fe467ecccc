#include "wick/sym/assumptions.h"

#include <algorithm>

#include "wick/sym/bindings.h"
#include "wick/sym/node.h"
#include "wick/sym/prover.h"

namespace wick {
namespace sym {
namespace {

thread_local Assumptions* innermost = nullptr;
thread_local uint64_t editions = 0;

}  // namespace

Assumptions::Assumptions(Outer outer) : previous_(innermost) {
  if (outer == Outer::Inherit && previous_ != nullptr) {
    outermost_ = previous_->outermost_;
    truths_ = previous_->truths_;
    non_negatives_ = previous_->non_negatives_;
    edition_ = previous_->edition_;
  }
  innermost = this;
}

Assumptions::~Assumptions() { innermost = previous_; }

Assumptions* Assumptions::current() { return innermost; }

void Assumptions::add_guard(const SymBool& condition) {
  // The scopes between take the guard as a fact too, and any of them may be the one compiled.
  for (Assumptions* scope = this;; scope = scope->previous_) {
    scope->guards_.push_back(condition);
    scope->assume(condition);
    if (scope == outermost_) break;
  }
}

void Assumptions::add_assertion(Assertion assertion) {
  assume(assertion.condition);
  assertions_.push_back(std::move(assertion));
}

void Assumptions::label_assertions(size_t first, std::string_view place) {
  for (Assertion& assertion : std::span(assertions_).subspan(first))
    assertion.message.insert(0, std::string(place) + ": ");
}

void Assumptions::assume(const SymBool& condition) {
  const Sym& flag = condition.as_int();
  if (flag.is_constant()) return;
  const Node& node = *flag.node();
  truths_.push_back(flag);
  if (node.kind == Kind::And) {
    for (const Sym& part : node.args) assume(SymBool(part));
  } else if (node.kind == Kind::NonNegative) {
    non_negatives_.push_back(node.args[0]);
  } else if (node.kind == Kind::Zero) {
    non_negatives_.insert(non_negatives_.end(), {node.args[0], -node.args[0]});
  } else if (node.kind == Kind::NonZero && proves_non_negative(node.args[0])) {
    non_negatives_.push_back(node.args[0] - 1);
  }
  edition_ = ++editions;
}

void add_assertion(Assertion assertion) {
  if (innermost == nullptr || known(!assertion.condition)) throw Error(assertion.message);
  innermost->add_assertion(std::move(assertion));
}

}  // namespace sym

bool known(const SymBool& condition) {
  const Sym& flag = condition.as_int();
  if (flag.is_constant()) return !flag.is(0);
  const sym::Assumptions* assumptions = sym::Assumptions::current();
  if (assumptions == nullptr) return false;
  if (std::ranges::any_of(assumptions->truths(),
                          [&](const Sym& truth) { return same(truth, flag); }))
    return true;
  // The condition may have been built before the assumptions that settle it.
  const sym::Node& node = *flag.node();
  const auto holds = [](const Sym& part) { return known(SymBool(part)); };
  switch (node.kind) {
    case sym::Kind::And: return std::ranges::all_of(node.args, holds);
    case sym::Kind::Or: return std::ranges::any_of(node.args, holds);
    case sym::Kind::NonNegative:
    case sym::Kind::Zero:
    case sym::Kind::NonZero: return sym::rebuild(node, node.args).is(1);
    default: return false;
  }
}

bool can_guard(const SymBool& condition) {
  return sym::example_of(condition.as_int()) || known(condition) || known(!condition);
}

bool guard(const SymBool& condition) {
  if (known(condition)) return true;
  if (known(!condition)) return false;
  const std::optional<int64_t> example = sym::example_of(condition.as_int());
  if (!example || sym::Assumptions::current() == nullptr) {
    fail<DataDependentError>("cannot tell whether {}: it depends on a tensor's values", condition);
  }
  sym::Assumptions::current()->add_guard(*example != 0 ? condition : !condition);
  return *example != 0;
}

int64_t guard_int(const Sym& value) {
  const std::optional<int64_t> example = sym::example_of(value);
  if (!example)
    fail<DataDependentError>("expected a fixed integer, but {} depends on a tensor's values",
                             value);
  guard(value == *example);
  return *example;
}

}  // namespace wick
