#include "wick/compiler/groups/tiling.h"

#include <algorithm>
#include <ranges>

namespace wick::compiler {
namespace {

using runtime::ArrayId;
using sym::Range;

/// A range for each tile.
using Needs = std::vector<Range>;

void widen(Needs& needs, const Needs& more) {
  if (needs.empty()) needs = more;
  for (size_t i = 0; i < more.size(); ++i)
    needs[i] = {std::min(needs[i].min, more[i].min), std::max(needs[i].max, more[i].max)};
}

/// The shortest window within [0, count) that covers what each tile needs of that.
Window covering(const Needs& needs, int64_t count) {
  Window window{.length = 1};
  for (const Range& need : needs) {
    window.length =
        std::max(window.length, std::min(need.max + 1, count) - std::max<int64_t>(need.min, 0));
  }
  for (const Range& need : needs)
    window.starts.push_back(std::clamp<int64_t>(need.min, 0, count - window.length));
  return window;
}

Needs mapped(const auto& list, const auto& need_of) {
  Needs needs;
  std::ranges::transform(list, std::back_inserter(needs), need_of);
  return needs;
}

/// Whether the rows are just what the tile has of an array.
bool fills(const Window& rows, int64_t pitch, const Tiling& tiling, ArrayId array) {
  const auto found = tiling.elements.find(array);
  return found != tiling.elements.end() && found->second.length == rows.length * pitch;
}

}  // namespace

std::optional<Tiling> tile(const Run& run, int64_t count, int64_t first, int64_t last) {
  const auto size_of = [&](ArrayId array) { return run.plan.arrays[array].count.value(); };
  std::vector<int64_t> numbers;
  for (int64_t number = first; number <= last; ++number) numbers.push_back(number);
  std::map<ArrayId, Needs> needed;
  for (const Member& member : run.members) needed[member.array];
  std::map<ArrayId, Needs> touched;
  Tiling tiling{std::vector<Window>(run.members.size())};

  for (size_t i = run.members.size(); i-- > 0;) {
    const Member& member = run.members[i];
    const bool is_local = std::ranges::count(run.local, member.array) > 0;
    const Needs& read = needed[member.array];
    if (!member.pitch && (is_local || !read.empty())) return std::nullopt;
    const int64_t pitch = member.pitch.value_or(1);
    Needs rows =
        mapped(read, [&](Range need) { return Range{need.min / pitch, need.max / pitch}; });
    if (!is_local) {
      widen(rows, mapped(numbers, [&](int64_t number) {
              // All are as long as the longest, so that any one tile shows what each costs.
              const int64_t start = member.rows * number / count;
              return Range{start, start + (member.rows - 1) / count};
            }));
    }
    if (rows.empty()) return std::nullopt;
    const Window& window = tiling.rows[i] = covering(rows, member.rows);
    if (window.length < member.fewest_rows) return std::nullopt;

    if (is_local) {
      widen(touched[member.array], mapped(window.starts, [&](int64_t start) {
              return Range{start * pitch, (start + window.length) * pitch - 1};
            }));
    }
    for (const Member::Read& each : member.reads) {
      if (!needed.contains(each.array)) continue;
      widen(needed[each.array], mapped(window.starts, [&](int64_t start) {
              const Range reach = member.reach(each, {start, start + window.length - 1});
              const int64_t end = size_of(each.array) - 1;
              return Range{std::clamp<int64_t>(reach.min, 0, end),
                           std::clamp<int64_t>(reach.max, 0, end)};
            }));
    }
  }

  for (const ArrayId array : run.local) {
    widen(touched[array], needed[array]);
    tiling.elements[array] = covering(touched[array], size_of(array));
  }
  for (size_t i = 0; i < run.members.size(); ++i) {
    const Member& member = run.members[i];
    const auto is_filled = [&](ArrayId array) {
      return fills(tiling.rows[i], size_of(array) / member.rows, tiling, array);
    };
    if (member.is_host && !std::ranges::all_of(run.plan.steps[member.step].arrays, is_filled))
      return std::nullopt;
  }
  return tiling;
}

}  // namespace wick::compiler
