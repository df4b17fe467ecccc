#include "wick/compiler/passes.h"
#include "wick/sym/identity.h"

namespace wick::compiler {

void share_expressions(runtime::Plan& plan) {
  sym::Map<Sym> seen;
  const auto share = [&](Sym& expression) {
    if (!expression.is_constant())
      expression = seen.try_emplace(expression, expression).first->second;
  };
  for (runtime::Array& array : plan.arrays) share(array.count);
  for (runtime::Step& step : plan.steps) {
    auto* launch = std::get_if<runtime::Launch>(&step.action);
    if (launch == nullptr) continue;
    for (Sym* expression : {&launch->tasks, &launch->scratch_bytes, &launch->work})
      share(*expression);
    for (Sym& parameter : launch->parameters) share(parameter);
  }
}

}  // namespace wick::compiler
