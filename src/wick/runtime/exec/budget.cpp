#include "wick/runtime/exec/budget.h"

#include <algorithm>

#include "wick/base/error.h"
#include "wick/runtime/threads.h"
#include "wick/sym/node.h"

namespace wick::runtime {
namespace {

thread_local Budget* current = nullptr;

/// Returns by how much it rose.
int64_t raise(int64_t& charged, int64_t bytes) {
  const int64_t rise = std::max(bytes, charged) - charged;
  charged += rise;
  return rise;
}

}  // namespace

Budget::Budget(std::optional<int64_t> limit)
    : limit_(limit.value_or(0)), current_(current, limit ? this : nullptr) {
  check(limit_ >= 0, "expected a memory limit of 0 bytes or more, but got {}", limit_);
}

Charge::Charge() : budget_(current) {}

Charge::~Charge() {
  if (is_limited()) budget_->used_ -= bytes_;
}

void Charge::add(int64_t bytes) {
  if (!is_limited()) return;
  const int64_t needed = sym::checked_add(budget_->used_, bytes);
  check<OutOfMemoryError>(needed <= budget_->limit_,
                          "needs at least {} bytes, but the model's memory limit is {}", needed,
                          budget_->limit_);
  budget_->used_ = needed;
  bytes_ += bytes;
}

PlanCharge::PlanCharge(const Plan& plan, const sym::Bindings& bindings, bool allocates_outputs)
    : bindings_(bindings) {
  if (!charge_.is_limited()) return;
  blocks_.resize(plan.block_count);
  outputs_.resize(allocates_outputs ? plan.output_count : 0);
  int64_t total = 0;
  for (const Step& step : plan.steps) {
    for (const ArrayId id : step.arrays) total = sym::checked_add(total, growth(plan.arrays[id]));
    if (const auto* launch = std::get_if<Launch>(&step.action))
      total = sym::checked_add(total, growth(*launch));
  }
  charge_.add(total);
}

int64_t PlanCharge::growth(const Array& array) {
  const bool is_temporary = array.kind == Array::Kind::Temporary;
  const bool is_new = is_temporary || (array.kind == Array::Kind::Output && !outputs_.empty());
  if (!is_new || !bindings_.covers(array.count)) return 0;
  return raise((is_temporary ? blocks_ : outputs_)[array.position],
               sym::checked_mul(bindings_.evaluate(array.count), size_of(array.dtype)));
}

int64_t PlanCharge::growth(const Launch& launch) {
  if (!bindings_.covers(launch.scratch_bytes)) return 0;
  return raise(scratch_, sym::checked_mul(bindings_.evaluate(launch.scratch_bytes), num_threads()));
}

}  // namespace wick::runtime
