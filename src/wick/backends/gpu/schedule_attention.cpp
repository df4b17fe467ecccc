// A group takes a few queries of one head through the keys, a few at a time, with an online
// softmax. Each thread computes one score of a square, and then a share of its query's features.
#include <limits>

#include "wick/backends/gpu/schedules.h"
#include "wick/compiler/fuse/term_emitter.h"
#include "wick/compiler/problems/scores.h"

namespace wick::gpu {
namespace {

using kir::ScalarOp;
using kir::Value;

enum Role : uint8_t { Query, Key, Values, Scale, Bias };

constexpr int64_t threads = side * side;
constexpr double hidden = -std::numeric_limits<double>::infinity();

/// The heads, and the blocks of queries in each.
Shape task_counts(Shape result) {
  result.pop_back();
  result.back() = sym::ceil_div(result.back(), side);
  return result;
}

class Scheduler {
 public:
  Scheduler(const compiler::Fusion& fusion, const ir::Attention& kind)
      : fusion_(fusion),
        kind_(kind),
        dtype_(compute_type(fusion.terms[fusion.operands[Query].term].dtype)),
        queries_(fusion.result.sizes().end()[-2]),
        keys_(fusion.operands[Key].sizes().end()[-2]),
        depth_(fusion.operands[Key].sizes().back()),
        features_(fusion.result.sizes().back()),
        builder_(product(task_counts(fusion.result.sizes())), fusion.variable_count),
        terms_(builder_, fusion),
        all_{builder_, threads, builder_.thread(threads)},
        row_{builder_, side, builder_.named(all_.thread % side, side)},
        query_(builder_.named(all_.thread / side, side)),
        head_(named_index(builder_, builder_.task(), task_counts(fusion.result.sizes()))),
        first_query_(head_.back() * side) {
    head_.pop_back();
  }

  kir::Kernel run() {
    const Value queries = builder_.scratch(dtype_, side * (depth_ + 1));
    const Value keys = builder_.scratch(dtype_, side * (depth_ + 1));
    const Value values = builder_.scratch(dtype_, side * features_);
    results_ = builder_.scratch(dtype_, side * features_);
    peak_ = builder_.declare(number(hidden));
    total_ = builder_.declare(number(0));

    fetch(Query, first_query_, queries_, depth_, depth_ + 1, queries);
    row_.share(features_,
               [&](const Sym& e) { builder_.store(results_, query_ * features_ + e, number(0)); });
    const Sym visible = kind_.causal ? sym::min(keys_, first_query_ + side) : keys_;
    builder_.loop(sym::ceil_div(visible, side), sym::ceil_div(keys_, side), [&](const Sym& block) {
      fetch(Key, block * side, keys_, depth_, depth_ + 1, keys);
      fetch(Values, block * side, keys_, features_, features_, values);
      builder_.barrier();
      absorb(score(queries, keys, block * side + row_.thread), values);
      builder_.barrier();
    });
    finish();
    const Sym products =
        product(fusion_.result.sizes()) / sym::max(features_, 1) * keys_ * (depth_ + features_);
    return builder_.finish(products, products * (kind_.causal ? 1 : 2));
  }

 private:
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

  void fetch(Role role, const Sym& first, const Sym& rows, const Sym& width, const Sym& pitch,
             Value tile) {
    const Sym row = within(first + query_, rows);
    row_.share(width, [&](const Sym& d) {
      const auto [array, offset] = terms_.address(fusion_.operands[role], at(row, d));
      builder_.store(tile, query_ * pitch + d,
                     cast(builder_.load(array, offset, first + query_ < rows), dtype_));
    });
  }

  Value score(Value queries, Value keys, const Sym& key) {
    const Value sum = builder_.declare(number(0));
    builder_.loop(depth_, [&](const Sym& d) {
      builder_.assign(sum,
                      fma(builder_.load(queries, query_ * (depth_ + 1) + d),
                          builder_.load(keys, row_.thread * (depth_ + 1) + d), builder_.read(sum)));
    });
    Value score = builder_.read(sum) * cast(terms_.element(fusion_.operands[Scale], {}), dtype_);
    score = compiler::shaped(builder_, kind_, score, dtype_);
    if (fusion_.operands.size() > Bias) {
      const sym::Index index = at(within(first_query_ + query_, queries_), within(key, keys_));
      score = score + cast(terms_.element(fusion_.operands[Bias], index), dtype_);
    }
    return select(
        builder_.condition(key < keys_ && (!kind_.causal || key <= first_query_ + query_)), score,
        number(hidden));
  }

  /// Shows a value to the threads of its query, and returns how to read the one of each key.
  std::function<Value(const Sym&)> exchange(Value own) {
    const Value square = builder_.scratch(dtype_, threads);
    builder_.store(square, all_.thread, own);
    builder_.barrier();
    return [this, square](const Sym& key) { return builder_.load(square, query_ * side + key); };
  }

  void absorb(Value own, Value values) {
    const auto fold = [&](Value total, ScalarOp combiner, const auto& of_key) {
      builder_.loop(side, [&](const Sym& key) {
        builder_.assign(total, builder_.apply(combiner, {builder_.read(total), of_key(key)}));
      });
    };
    const Value before = builder_.read(peak_);
    fold(peak_, ScalarOp::Max, exchange(own));
    const Value shift =
        select(builder_.read(peak_) == number(hidden), number(0), builder_.read(peak_));
    const Value correction = builder_.apply(ScalarOp::Exp, {before - shift});
    const auto weight = exchange(builder_.apply(ScalarOp::Exp, {own - shift}));
    builder_.assign(total_, builder_.read(total_) * correction);
    fold(total_, ScalarOp::Add, weight);
    row_.share(features_, [&](const Sym& e) {
      const Value sum =
          builder_.declare(builder_.load(results_, query_ * features_ + e) * correction);
      builder_.loop(side, [&](const Sym& key) {
        builder_.assign(
            sum, fma(weight(key), builder_.load(values, key * features_ + e), builder_.read(sum)));
      });
      builder_.store(results_, query_ * features_ + e, builder_.read(sum));
    });
  }

  void finish() {
    const Value total = builder_.read(total_);
    const Value none = select(builder_.condition(kind_.plain_softmax && keys_ > 0),
                              number(std::numeric_limits<double>::quiet_NaN()), number(0));
    const Value factor = select(total == number(0), none, number(1) / total);
    builder_.when(first_query_ + query_ < queries_, [&] {
      const Sym query = builder_.named(first_query_ + query_, queries_);
      row_.share(features_, [&](const Sym& e) {
        terms_.store_product(at(query, e),
                             builder_.load(results_, query_ * features_ + e) * factor);
      });
    });
  }

  const compiler::Fusion& fusion_;
  ir::Attention kind_;
  DType dtype_;
  Sym queries_, keys_, depth_, features_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  /// The group, and those of its threads that have this one's query.
  Team all_, row_;
  /// Within the group.
  Sym query_;
  sym::Index head_;
  Sym first_query_;
  Value results_, peak_, total_;
};

}  // namespace

Sym attention_bytes(const Sym& depth, const Sym& features, DType dtype) {
  return (2 * side * (depth + 1 + features) + 2 * threads) * size_of(dtype);
}

kir::Kernel schedule_attention(const compiler::Fusion& fusion, const ir::Attention& attention) {
  return Scheduler(fusion, attention).run();
}

}  // namespace wick::gpu
