// Which rows of each member a tile computes, and what that is worth.
#pragma once

#include <map>
#include <span>

#include "wick/compiler/groups/member.h"

namespace wick::compiler {

/// Consecutive members, as a group that might be.
struct Run {
  std::span<const Member> members;
  const runtime::Plan& plan;
  /// The arrays that no other step touches.
  std::vector<runtime::ArrayId> local;
};

/// Neighbouring rows or elements, as many in each tile.
struct Window {
  std::vector<int64_t> starts;
  int64_t length = 0;
};

struct Tiling {
  /// Of each member's rows, and of each local array's elements.
  std::vector<Window> rows;
  std::map<runtime::ArrayId, Window> elements;
};

/// For the tiles from `first` to `last` of `count`. Each computes its share of what leaves the run,
/// and all that this needs from inside it, even if its neighbours do too.
std::optional<Tiling> tile(const Run& run, int64_t count, int64_t first, int64_t last);

struct Choice {
  int64_t tiles = 0;
  /// The cycles of the members one after another, and of the group.
  double apart = 0;
  double together = 0;

  double gain() const { return apart - together; }
};

/// The number of tiles with the greatest gain, which may be a loss. Nothing if the run has none.
/// `is_weight` says of each array whether it is the same at every call.
std::optional<Choice> choose_tiles(const Run& run, const std::vector<bool>& is_weight,
                                   const Target& target);

}  // namespace wick::compiler
