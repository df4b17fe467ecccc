// Attention as its two schedules see it: tiles for many queries, and rows for a few.
#pragma once

#include <limits>

#include "wick/backends/cpu/vectors.h"
#include "wick/compiler/fuse/term_emitter.h"
#include "wick/compiler/problems/scores.h"

namespace wick::cpu {

/// One task: a block of the queries of one head.
struct AttentionTask {
  enum Role : uint8_t { Query, Key, Values, Scale, Bias };
  static constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

  kir::Builder& builder;
  const compiler::Fusion& fusion;
  const Target& target;
  compiler::TermEmitter terms;
  ir::Attention kind;
  DType dtype;
  /// Those of the task's own sequence.
  Sym queries, keys;
  /// Where that sequence begins in the operands, and a bound on the keys of any.
  Sym query_base, key_base, most_keys;
  Sym depth, features;
  /// The most queries of a task.
  int64_t block;
  sym::Index head;
  Sym first_query, query_count;

  bool has_bias() const { return fusion.operands.size() == kind.operand_count(true); }
  kir::Value number(double value) const { return builder.constant(value, dtype); }
  kir::Value scale() const;
  kir::Value shaped(kir::Value score) const {
    return compiler::shaped(builder, kind, score, dtype);
  }
  /// Where one of the task's queries, or of its sequence's keys or values, lies in the operand.
  Sym row_of(Role role, const Sym& row) const {
    return (role == Query ? query_base + first_query : key_base) + row;
  }
  /// Widened. Queries count from the task's first.
  kir::Value element(Role role, const Sym& row, const Sym& column) const;
  /// For the query in one lane of the tile that starts at the query `tile`. Spare lanes have one
  /// too.
  kir::Value bias(const Sym& tile, const Sym& lane, const Sym& key) const;
  /// What is left of a weight after dropout.
  kir::Value dropped(kir::Value weight, const Sym& query, const Sym& key) const;
  /// A row past the last does no harm.
  void prefetch(Role role, const Sym& row) const;
  void prefetch_result(const Sym& query) const;
  /// How many keys the task's queries before `end` can see.
  Sym visible_keys(const Sym& end) const {
    return kind.causal ? sym::min(keys, first_query + end) : keys;
  }
  void store(const Sym& query, const Sym& feature, kir::Value result) const;
  /// What to subtract from scores whose highest is `peak`.
  kir::Value shift_for(kir::Value peak) const;
  /// The exponential of a score from which that has been subtracted.
  kir::Value weight_of(kir::Value shifted) const;
  /// What to multiply by to normalise.
  kir::Value factor_for(kir::Value total) const;
};

void attend_in_tiles(const AttentionTask& task);
void attend_by_row(const AttentionTask& task);

}  // namespace wick::cpu
