// The code that a program needs for all its sizes, where a trace's guards hold only for some.
#pragma once

#include <functional>

#include "wick/model/executable.h"

namespace wick::model {

struct Cases {
  std::vector<Specialisation> code;
  /// Conditions on the sizes, under which there is none.
  std::vector<std::string> refusals;
};

/// Compiles for sizes on the other side of each guard, and then of the guards that those leave.
Cases all_cases(Specialisation first, const InputChecker& checker,
                const std::function<Specialisation(const Example&)>& compile);

}  // namespace wick::model
