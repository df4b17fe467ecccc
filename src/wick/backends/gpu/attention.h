// What both schedules of attention share. A group takes some queries of one head through the keys,
// a block at a time, with an online softmax.
#pragma once

#include <limits>

#include "wick/backends/gpu/schedules.h"
#include "wick/compiler/fuse/term_emitter.h"
#include "wick/compiler/problems/scores.h"

namespace wick::gpu {

class AttentionScheduler {
 protected:
  using Value = kir::Value;
  enum Role : uint8_t { Query, Key, Values, Scale, Bias };
  static constexpr double hidden = -std::numeric_limits<double>::infinity();

  AttentionScheduler(const compiler::Fusion& fusion, const ir::Attention& kind, int64_t threads,
                     int64_t group_queries)
      : fusion_(fusion),
        kind_(kind),
        dtype_(compute_type(fusion.terms[fusion.operands[Query].term].dtype)),
        queries_(fusion.result.sizes().end()[-2]),
        keys_(fusion.operands[Key].sizes().end()[-2]),
        depth_(fusion.operands[Key].sizes().back()),
        features_(fusion.result.sizes().back()),
        group_queries_(group_queries),
        builder_(product(task_counts()), fusion.variable_count),
        terms_(builder_, fusion),
        all_{builder_, threads, builder_.thread(threads)},
        head_(named_index(builder_, builder_.task(), task_counts())),
        first_query_(head_.back() * group_queries) {
    head_.pop_back();
  }

  Value number(double value) { return builder_.constant(value, dtype_); }

  sym::Index at(const Sym& row, const Sym& column) const {
    sym::Index index = head_;
    index.insert(index.end(), {row, column});
    return index;
  }
  /// Spare threads repeat the last row.
  Sym within(const Sym& row, const Sym& rows) {
    return builder_.named(sym::min(row, rows - 1), rows);
  }

  /// The body gets the first key of each block that some query of the group can see.
  void for_each_block(int64_t size, const kir::Builder::Body& body) {
    const Sym visible = kind_.causal ? sym::min(keys_, first_query_ + group_queries_) : keys_;
    builder_.loop(sym::ceil_div(visible, size), sym::ceil_div(keys_, size),
                  [&](const Sym& block) { body(block * size); });
  }

  /// From the product of a query and a key to what the softmax takes.
  Value finished(Value product, const Sym& query, const Sym& key) {
    Value score = product * cast(terms_.element(fusion_.operands[Scale], {}), dtype_);
    score = compiler::shaped(builder_, kind_, score, dtype_);
    if (fusion_.operands.size() > Bias) {
      const sym::Index index = at(within(query, queries_), within(key, keys_));
      score = score + cast(terms_.element(fusion_.operands[Bias], index), dtype_);
    }
    return select(builder_.condition(key < keys_ && (!kind_.causal || key <= query)), score,
                  number(hidden));
  }

  /// What is taken from a row's scores, given their largest.
  Value shift_for(Value peak) { return select(peak == number(hidden), number(0), peak); }

  /// What a row's results are multiplied by, given the sum of its weights.
  Value factor_for(Value total) {
    const Value none = select(builder_.condition(kind_.plain_softmax && keys_ > 0),
                              number(std::numeric_limits<double>::quiet_NaN()), number(0));
    return select(total == number(0), none, number(1) / total);
  }

  kir::Kernel kernel() {
    const Sym products =
        product(fusion_.result.sizes()) / sym::max(features_, 1) * keys_ * (depth_ + features_);
    return builder_.finish(products, products * (kind_.causal ? 1 : 2));
  }

  const compiler::Fusion& fusion_;
  const ir::Attention& kind_;
  DType dtype_;
  Sym queries_, keys_, depth_, features_;
  int64_t group_queries_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  Team all_;
  sym::Index head_;
  Sym first_query_;

 private:
  /// The heads, and the groups of queries in each.
  Shape task_counts() const {
    Shape counts = fusion_.result.sizes();
    counts.pop_back();
    counts.back() = sym::ceil_div(counts.back(), group_queries_);
    return counts;
  }
};

}  // namespace wick::gpu
