// A step as a group sees it: rows, which it can compute a few at a time, and what those read.
#pragma once

#include "wick/compiler/plan/draft.h"
#include "wick/compiler/target.h"

namespace wick::compiler {

struct Member {
  /// A loop variable that goes with the rows: row r takes it from `r * stride + first` to
  /// `r * stride + last`, as far as it reaches.
  struct Link {
    Sym variable;
    int64_t stride = 1;
    int64_t first = 0;
    int64_t last = 0;
  };
  /// Bounds on the offset of a load, where its guard holds.
  struct Read {
    runtime::ArrayId array;
    Sym least, most;
  };

  /// The offsets that a load may have for these rows.
  sym::Range reach(const Read& read, sym::Range some_rows) const;

  /// Its position in the draft, and the array that it writes.
  size_t step;
  runtime::ArrayId array;
  /// The rows are the axis that is outermost in that array.
  int64_t rows = 0;
  /// With fewer, its sums could come in another order.
  int64_t fewest_rows = 1;
  /// If row r lies within [r * pitch, (r + 1) * pitch) of the array. Else no member may read it.
  std::optional<int64_t> pitch;
  /// The first is the rows' own.
  std::vector<Link> links;
  std::vector<Read> reads;
  /// A host function takes its arrays from their first element.
  bool is_host = false;
  /// Of the whole step.
  double cycles = 0;
  int64_t flops = 0;
};

/// Nothing if its sizes vary, or if its rows depend on one another.
std::optional<Member> member_of(const Draft& draft, size_t step, const Target& target);

/// The member's fusion for `length` of its rows, from `start` on.
Fusion part_of(Fusion fusion, const Member& member, const Sym& start, int64_t length);

}  // namespace wick::compiler
