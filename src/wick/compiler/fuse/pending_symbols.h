// The symbols that a step has yet to define, and the assertions that wait for them.
#pragma once

#include "wick/compiler/plan/draft.h"

namespace wick::compiler {

/// Each assertion goes into the draft as soon as it can run, since the code after it may rely on
/// it.
class PendingSymbols {
 public:
  PendingSymbols(const ir::Graph& graph, Draft& draft);

  /// The draft's latest step has defined these.
  void define(const std::vector<Sym>& symbols);
  bool is_known(const Sym& expression) const;

 private:
  Draft& draft_;
  std::vector<Sym> unknown_;
  std::vector<sym::Assertion> assertions_;
};

}  // namespace wick::compiler
