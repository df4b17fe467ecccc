// A bound on the memory of one call.
#pragma once

#include <optional>
#include <vector>

#include "wick/base/override.h"
#include "wick/runtime/plan/plan.h"
#include "wick/sym/bindings.h"

namespace wick::runtime {

/// While it lives, this thread's charges may add up to the limit, or with none to any amount.
class Budget {
 public:
  explicit Budget(std::optional<int64_t> limit);

 private:
  friend class Charge;

  int64_t limit_;
  int64_t used_ = 0;
  Override<Budget*> current_;
};

/// A part of the thread's budget, until the end of the scope.
class Charge {
 public:
  Charge();
  ~Charge();
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;

  bool is_limited() const { return budget_ != nullptr; }
  /// Throws `OutOfMemoryError` if the budget has not that much left.
  void add(int64_t bytes);

 private:
  Budget* budget_;
  int64_t bytes_ = 0;
};

/// For the temporaries, the outputs and the kernels' scratch memory in one run of a plan.
class PlanCharge {
 public:
  /// Charges at once for all whose sizes are known, so that a refused call has done nothing.
  PlanCharge(const Plan& plan, const sym::Bindings& bindings, bool allocates_outputs);

  /// Comes before the use of an array or a launch, whose size may have come from data since.
  void cover(const auto& user) {
    if (charge_.is_limited()) charge_.add(growth(user));
  }

 private:
  int64_t growth(const Array& array);
  int64_t growth(const Launch& launch);

  Charge charge_;
  const sym::Bindings& bindings_;
  /// The bytes that have been charged for each.
  std::vector<int64_t> blocks_, outputs_;
  int64_t scratch_ = 0;
};

}  // namespace wick::runtime
