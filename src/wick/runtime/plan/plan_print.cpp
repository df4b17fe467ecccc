#include <algorithm>
#include <array>

#include "wick/base/overloaded.h"
#include "wick/runtime/plan/plan.h"

namespace wick::runtime {

std::string to_string(const Plan& plan) {
  const auto name = [&](ArrayId id) {
    constexpr std::array kinds{"input", "constant", "block", "output"};
    const Array& array = plan.arrays[id];
    const int64_t number = array.kind == Array::Kind::Constant ? id : array.position;
    return fmt::format("{}{}:{}[{}]", kinds.at(static_cast<size_t>(array.kind)), number,
                       array.dtype, array.count);
  };
  const auto names = [&](std::span<const ArrayId> ids) {
    std::vector<std::string> each;
    std::ranges::transform(ids, std::back_inserter(each), name);
    return join(each);
  };
  const Overloaded head{
      [](const Launch& action) { return fmt::format("launch {} tasks", action.tasks); },
      [](const HostStep&) { return std::string("host"); },
      [](const sym::Assertion& action) { return fmt::format("assert {}", action.condition); }};
  std::string text;
  for (const Step& step : plan.steps) {
    text += std::visit(head, step.action);
    if (!step.arrays.empty())
      text +=
          fmt::format(" ({}): {} <- {}", step.title(), names(step.writes()), names(step.reads()));
    text += '\n';
  }
  return text;
}

}  // namespace wick::runtime
