// The verifier of plans. The passes after fusion merge arrays, run steps ahead and share blocks of
// memory, and none of that may change what a step finds in its arrays.
#pragma once

#include <span>
#include <vector>

#include "wick/compiler/plan/draft.h"

namespace wick::compiler {

class Dataflow {
 public:
  /// Notes what each step finds, and what the caller is left with.
  explicit Dataflow(const Draft& draft);

  /// Throws unless all that still holds when the `folded` steps run once, and the plan at each
  /// call.
  void verify(std::span<const runtime::Step> folded, const runtime::Plan& plan) const;

 private:
  /// Names the last write to an array, or its first value. A whole copy keeps the name.
  using Contents = int64_t;
  static constexpr Contents unspecified = 0;

  struct Effect {
    /// In each of the step's arrays, before it runs.
    std::vector<Contents> found;
    /// In each that it writes, afterwards.
    std::vector<Contents> left;
  };

  /// `places` says where in `memory` each array lies.
  void replay(const runtime::Step& step, const std::vector<size_t>& places,
              std::vector<Contents>& memory) const;

  /// By the steps' numbers.
  std::vector<Effect> effects_;
  /// By array.
  std::vector<Contents> first_, last_;
};

}  // namespace wick::compiler
