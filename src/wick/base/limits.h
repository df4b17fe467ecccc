// Bounds on what a file may ask for. Each lies far above any real model; docs/limits.md states
// them.
#pragma once

#include <cstdint>

#include "wick/base/error.h"

namespace wick::limits {

inline constexpr int64_t rank = 64;
inline constexpr int64_t graph_nodes = 250'000;
/// A graph's inputs or outputs, the items of a list argument, or the parts of a split tensor.
inline constexpr int64_t list_items = 100'000;

inline constexpr int64_t json_depth = 256;
inline constexpr int64_t json_values = 32'000'000;
inline constexpr int64_t pickle_opcodes = 8'000'000;
inline constexpr int64_t subclass_attributes = 256;
inline constexpr int64_t subclass_depth = 8;
inline constexpr int64_t sample_depth = 100;
/// A string counts as one for each character.
inline constexpr int64_t sample_values = 1'000'000;

inline constexpr int64_t expression_characters = 65'536;
inline constexpr int64_t expression_depth = 200;
/// Of an expression that a file spells out, once multiplied out.
inline constexpr int64_t expression_nodes = 10'000;
/// Of any expression, such as an index through a chain of views.
inline constexpr int64_t derived_depth = 1'000;
inline constexpr int64_t derived_nodes = 200'000;

inline void check_rank(int64_t given) {
  check(given >= 0 && given <= rank, "expected at most {} dimensions, but got {}", rank, given);
}

}  // namespace wick::limits
