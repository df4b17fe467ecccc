// Branches and loops, which are the same in a graph and in a plan but for what a region holds.
#pragma once

#include <variant>
#include <vector>

#include "wick/sym/sym.h"

namespace wick::runtime {

/// Where a branch's regions differ in a size: the symbol that stands for it, and its two values.
struct BranchSize {
  Sym symbol;
  Sym if_true;
  Sym if_false;
};

/// The outputs of one of two regions.
template <class Region>
struct BranchOf {
  SymBool condition = false;
  Region if_true;
  Region if_false;
  std::vector<BranchSize> sizes;

  std::vector<const Region*> regions() const { return {&if_true, &if_false}; }
};

/// The first `carried` inputs are the regions' parameters, and the body's first outputs take their
/// place. Its further outputs are stacked. It is never unrolled.
template <class Region>
struct LoopOf {
  size_t carried = 0;
  Region body;
  /// The symbol for the number of the iteration.
  Sym counter;
  /// How often it runs, or a region whose one output says whether to go on.
  std::variant<Sym, Region> extent;

  std::vector<const Region*> regions() const {
    if (const auto* condition = std::get_if<Region>(&extent)) return {&body, condition};
    return {&body};
  }
};

/// Such as "branch on s0 >= 2", to come before the regions' own text.
template <class Region>
std::string heading(const BranchOf<Region>& branch) {
  return fmt::format("branch on {}", branch.condition);
}

template <class Region>
std::string heading(const LoopOf<Region>& loop) {
  const auto* count = std::get_if<Sym>(&loop.extent);
  return count != nullptr ? fmt::format("loop {} < {}", loop.counter, *count) : "loop while";
}

/// A region's lines, indented and in braces.
std::string as_block(std::string_view lines);

}  // namespace wick::runtime
