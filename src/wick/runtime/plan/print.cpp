#include <algorithm>
#include <array>

#include "wick/base/overloaded.h"
#include "wick/runtime/plan/plan.h"

namespace wick::runtime {
namespace {

std::string names_of(const Plan& plan, std::span<const ArrayId> ids) {
  constexpr std::array kinds{"input", "constant", "block", "output"};
  std::vector<std::string> names;
  for (const ArrayId id : ids) {
    const Array& array = plan.arrays[id];
    const int64_t number = array.kind == Array::Kind::Constant ? id : array.position;
    names.push_back(fmt::format("{}{}:{}[{}]", kinds.at(static_cast<size_t>(array.kind)), number,
                                array.dtype, array.count));
  }
  return join(names);
}

std::string heading_of(const Step& step) {
  const Overloaded text{
      [](const Launch& launch) {
        return fmt::format(
            "launch {} tasks of {} cycles{}", launch.tasks, launch.work,
            launch.parameters.empty() ? "" : fmt::format(" with {}", launch.parameters));
      },
      [](const HostStep& host) { return "host " + to_string(host.function); },
      [](const Assertion& assertion) { return fmt::format("assert {}", assertion.condition); },
      [](const Group& group) {
        return fmt::format("group of {} tiles of {} cycles", group.tiles, group.work);
      },
      [](const auto& control) { return heading(control); }};
  return std::visit(text, step.action);
}

std::vector<const Region*> regions_of(const Step& step) {
  if (const auto* branch = std::get_if<Branch>(&step.action)) return branch->regions();
  if (const auto* loop = std::get_if<Loop>(&step.action)) return loop->regions();
  return {};
}

}  // namespace

std::string as_block(std::string_view lines) {
  std::string text = "{\n";
  for (const char letter : lines) text.append(text.back() == '\n' ? "  " : "").push_back(letter);
  return text + "}\n";
}

std::string to_string(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.steps) {
    text += heading_of(step);
    if (!step.arrays.empty()) {
      text += fmt::format(" ({}): {} <- {}", step.title(), names_of(plan, step.writes()),
                          names_of(plan, step.reads()));
    }
    text += '\n';
    for (const Region* region : regions_of(step)) text += as_block(to_string(*region->plan));
    if (const auto* group = std::get_if<Group>(&step.action))
      text += as_block(to_string(*group->plan));
  }
  return text;
}

}  // namespace wick::runtime
