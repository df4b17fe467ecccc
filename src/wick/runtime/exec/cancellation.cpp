#include "wick/runtime/cancellation.h"

#include <utility>

namespace wick {

const Cancellation::Scope*& Cancellation::Scope::innermost() {
  thread_local const Scope* scope = nullptr;
  return scope;
}

Cancellation::Scope::Scope(const Cancellation& cancellation)
    : is_cancelled(cancellation.is_cancelled_), outer(std::exchange(innermost(), this)) {}

Cancellation::Scope::~Scope() { innermost() = outer; }

void Cancellation::throw_if_cancelled() {
  for (const Scope* scope = Scope::innermost(); scope != nullptr; scope = scope->outer) {
    check<CancelledError>(!scope->is_cancelled->load(std::memory_order_relaxed),
                          "the call was cancelled");
  }
}

}  // namespace wick
