#include "wick/model/compiled/cases.h"

#include <algorithm>
#include <set>

#include "wick/sym/node.h"
#include "wick/tensor/compiled_parts.h"

namespace wick::model {
namespace {

using Values = std::vector<int64_t>;

/// A size that the program takes as a plain number would need one for each of its values.
constexpr size_t most_cases = 32;

void add_constants(const Sym& expression, std::set<int64_t>& constants) {
  if (expression.is_constant()) return void(constants.insert(expression.value()));
  constants.insert(expression.node()->value);
  for (const Sym& part : expression.node()->args) add_constants(part, constants);
}

/// Where a condition is likely to change: near small numbers, the present values, the ends of the
/// ranges and its own constants, and at multiples of those.
Values landmarks(const SymBool& condition, const Values& values, const InputChecker& checker) {
  constexpr int64_t far = int64_t{1} << 31;
  constexpr int64_t reach = 8;
  std::set<int64_t> marks(values.begin(), values.end());
  marks.insert(0);
  add_constants(condition.as_int(), marks);
  for (const sym::Range& range : checker.symbolic().ranges) marks.insert({range.min, range.max});
  std::erase_if(marks, [](int64_t mark) { return mark <= -far || mark >= far; });
  std::set<int64_t> near;
  for (const int64_t mark : marks) {
    for (int64_t i = -reach; i <= reach; ++i) near.insert({mark + i, -mark + i, mark * i});
  }
  return {near.begin(), near.end()};
}

/// Values that are `wanted`, and that differ from the given ones in one symbol, or else in two.
/// Schedules are tuned for them, so the nearest come first.
std::optional<Values> find_values(const Values& start, const Values& marks,
                                  const std::function<bool(const Values&)>& wanted) {
  constexpr size_t most_for_a_pair = 64;
  const auto varying = [&](Values values, size_t symbol, size_t most,
                           const auto& then) -> std::optional<Values> {
    Values choices = marks;
    std::ranges::sort(choices, {}, [&](int64_t x) {
      return std::pair(std::abs(static_cast<double>(x) - static_cast<double>(start[symbol])), -x);
    });
    for (const int64_t choice : std::span(choices).first(std::min(most, choices.size()))) {
      values[symbol] = choice;
      if (std::optional<Values> found = then(values)) return found;
    }
    return std::nullopt;
  };
  const auto test = [&](const Values& values) {
    try {
      return wanted(values) ? std::optional(values) : std::nullopt;
    } catch (const Error&) {  // Sizes whose arithmetic overflows are no call's.
      return std::optional<Values>();
    }
  };
  for (size_t a = 0; a < start.size(); ++a) {
    if (auto found = varying(start, a, marks.size(), test)) return found;
  }
  for (size_t a = 0; a < start.size(); ++a) {
    for (size_t b = a + 1; b < start.size(); ++b) {
      const auto second = [&](const Values& values) {
        return varying(values, b, most_for_a_pair, test);
      };
      if (auto found = varying(start, a, most_for_a_pair, second)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace

Cases all_cases(Specialisation first, const InputChecker& checker,
                const std::function<Specialisation(const Example&)>& compile) {
  /// The example of a case, and the decisions that led to it, whose other sides are seen to.
  struct Origin {
    Values values;
    std::vector<SymBool> decisions;
  };
  Cases cases{{std::move(first)}};
  std::vector<Origin> origins{{checker.examples()}};
  for (size_t next = 0; next < cases.code.size(); ++next) {
    const Specialisation code = cases.code[next];
    const Origin origin = origins[next];
    std::vector<SymBool> decisions;
    for (const SymBool& guard : code.compiled.parts().guards) {
      const auto is_guard = [&](const SymBool& each) {
        return same(each.as_int(), guard.as_int());
      };
      decisions.push_back(!guard);
      SymBool other_side = true;
      for (const SymBool& decision : decisions) other_side = other_side && decision;
      const auto is_there = [&](const Values& values) -> bool {
        return checker.allows(values) && code.bind(values).holds(other_side) &&
               std::ranges::none_of(
                   cases.code, [&](const Specialisation& each) { return each.accepts(values); });
      };
      if (std::ranges::none_of(origin.decisions, is_guard)) {
        const std::optional<Values> values =
            find_values(origin.values, landmarks(guard, origin.values, checker), is_there);
        try {
          check(values.has_value(), "no such sizes were found");
          check(cases.code.size() < most_cases, "there are {} cases already", most_cases);
          cases.code.push_back(compile({values.value_or(Values())}));
          origins.push_back({values.value_or(Values()), decisions});
        } catch (const OutOfMemoryError&) {
          throw;
        } catch (const Error& error) {
          cases.refusals.push_back(fmt::format("{} ({})", other_side, error.what()));
        }
      }
      decisions.back() = guard;
    }
  }
  return cases;
}

}  // namespace wick::model
