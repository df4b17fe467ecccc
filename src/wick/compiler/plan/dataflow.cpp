#include "wick/compiler/plan/dataflow.h"

#include <algorithm>
#include <numeric>

namespace wick::compiler {
namespace {

using runtime::ArrayId;
using Kind = runtime::Array::Kind;

void expect(bool holds, const runtime::Step& step, std::string_view otherwise) {
  if (!holds)
    internal_error(fmt::format("step {} ({}) of a plan {}", step.number, step.title(), otherwise));
}

}  // namespace

Dataflow::Dataflow(const Draft& draft) : effects_(draft.computes_constant.size()) {
  Contents names = unspecified;
  for (const runtime::Array& array : draft.plan.arrays) {
    const bool is_given = array.kind == Kind::Input || array.kind == Kind::Constant;
    first_.push_back(is_given ? ++names : unspecified);
  }
  last_ = first_;
  for (size_t i = 0; i < draft.plan.steps.size(); ++i) {
    const runtime::Step& step = draft.plan.steps[i];
    auto& [found, left] = effects_[step.number];
    for (const ArrayId id : step.arrays) found.push_back(last_[id]);
    for (const Contents contents : std::span(found).subspan(step.written))
      expect(contents != unspecified, step, "reads an array that nothing has written");
    // Any other write may be to a part, and so needs the rest to be there.
    const bool copies = draft.is_whole_copy(i);
    if (copies) found[0] = unspecified;
    for (const ArrayId id : step.writes()) left.push_back(last_[id] = copies ? found[1] : ++names);
  }
}

void Dataflow::replay(const runtime::Step& step, const std::vector<size_t>& places,
                      std::vector<Contents>& memory) const {
  if (step.number >= effects_.size())
    return expect(step.written == 0, step, "is new, and yet it writes");
  const auto& [found, left] = effects_[step.number];
  for (size_t i = 0; i < found.size(); ++i) {
    expect(found[i] == unspecified || found[i] == memory[places[step.arrays[i]]], step,
           "does not find in an array what the steps before it left there");
  }
  for (size_t i = 0; i < left.size(); ++i) memory[places[step.arrays[i]]] = left[i];
}

void Dataflow::verify(std::span<const runtime::Step> folded, const runtime::Plan& plan) const {
  const size_t count = plan.arrays.size();
  std::vector<size_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  std::vector<Contents> memory = first_;
  for (const runtime::Step& step : folded) replay(step, places, memory);

  // A call starts with its inputs, the constants, and blocks that may hold anything.
  memory.resize(count + plan.block_count + 1, unspecified);
  for (size_t id = 0; id < count; ++id) {
    const runtime::Array& array = plan.arrays[id];
    if (array.kind == Kind::Temporary) places[id] = count + array.position;
    if (array.kind != Kind::Constant) memory[id] = first_[id];
  }
  for (const runtime::Step& step : plan.steps) {
    for (const ArrayId id : step.writes()) {
      expect(plan.arrays[id].kind != Kind::Constant, step, "writes to a constant");
      const auto collides = [&](ArrayId other) {
        return other != id && places[other] == places[id];
      };
      expect(std::ranges::none_of(step.arrays, collides), step, "has two arrays in one block");
    }
    replay(step, places, memory);
  }
  for (size_t id = 0; id < count; ++id) {
    const Kind kind = plan.arrays[id].kind;
    invariant((kind != Kind::Input && kind != Kind::Output) || memory[id] == last_[id],
              "a plan leaves its caller what its draft did");
  }
}

}  // namespace wick::compiler
