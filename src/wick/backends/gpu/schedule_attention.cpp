// Each thread computes one score of a square, and then a share of its query's features.
#include "wick/backends/gpu/attention.h"

namespace wick::gpu {
namespace {

using kir::ScalarOp;

constexpr int64_t threads = side * side;

class Scheduler : AttentionScheduler {
 public:
  Scheduler(const compiler::Fusion& fusion, const ir::Attention& kind)
      : AttentionScheduler(fusion, kind, threads, side),
        row_{builder_, side, builder_.named(all_.thread % side, side)},
        query_(builder_.named(all_.thread / side, side)) {}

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
    for_each_block(side, [&](const Sym& first) {
      fetch(Key, first, keys_, depth_, depth_ + 1, keys);
      fetch(Values, first, keys_, features_, features_, values);
      builder_.barrier();
      absorb(score(queries, keys, first + row_.thread), values);
      builder_.barrier();
    });
    finish();
    return kernel();
  }

 private:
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
    return finished(builder_.read(sum), first_query_ + query_, key);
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
    const Value shift = shift_for(builder_.read(peak_));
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
    const Value factor = factor_for(builder_.read(total_));
    builder_.when(first_query_ + query_ < queries_, [&] {
      const Sym query = builder_.named(first_query_ + query_, queries_);
      row_.share(features_, [&](const Sym& e) {
        terms_.store_product(at(query, e),
                             builder_.load(results_, query_ * features_ + e) * factor);
      });
    });
  }

  /// Those of the group's threads that have this one's query, and its place in the group.
  Team row_;
  Sym query_;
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
