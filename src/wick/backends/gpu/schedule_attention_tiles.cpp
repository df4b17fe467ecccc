// Both products run on tensor cores. Each warp has 16 queries, and a thread has parts of two of
// them.
#include "wick/backends/gpu/attention.h"

namespace wick::gpu {
namespace {

using kir::ScalarOp;

constexpr int64_t warps = 4;
constexpr int64_t group_queries = 16 * warps;
constexpr int64_t block_keys = 32;
/// Spreads the rows of a tile over the banks of local memory.
constexpr int64_t margin = 8;

class Scheduler : AttentionScheduler {
 public:
  Scheduler(const compiler::Fusion& fusion, const ir::Attention& kind)
      : AttentionScheduler(fusion, kind, warps * warp_size, group_queries),
        half_(fusion.terms[fusion.operands[Query].term].dtype),
        width_(fusion.claim().tile) {}

  kir::Kernel run() {
    const Tile queries = tile(group_queries, width_);
    const Tile keys = tile(block_keys, width_);
    const Tile weights = tile(group_queries, block_keys);
    const Tile values = tile(width_, block_keys);
    results_ = variables(width_ / 2, 0);
    peaks_ = variables(2, hidden);
    totals_ = variables(2, 0);

    fetch(Query, first_query_, group_queries, queries);
    for_each_block(block_keys, [&](const Sym& first) {
      fetch(Key, first, block_keys, keys);
      fetch(Values, first, block_keys, values);
      builder_.barrier();
      const std::vector<Value> scores = variables(block_keys / 2, 0);
      multiply(queries, keys, scores);
      for (const int64_t half : {0, 1}) absorb(half, scores, first, weights);
      builder_.barrier();
      multiply(weights, values, results_);
      builder_.barrier();
    });
    for (const int64_t half : {0, 1}) finish(half);
    return kernel();
  }

 private:
  struct Tile {
    Value array;
    int64_t depth;
    int64_t pitch() const { return depth + margin; }
  };

  Tile tile(int64_t rows, int64_t depth) {
    return {builder_.scratch(half_, rows * (depth + margin)), depth};
  }
  std::vector<Value> variables(int64_t count, double start) {
    std::vector<Value> made(count);
    for (Value& each : made) each = builder_.declare(number(start));
    return made;
  }

  // Where a thread's sums lie among the group's.
  Sym first_row() const { return all_.thread / warp_size * 16; }
  Sym row(int64_t half) const { return first_row() + all_.thread % warp_size / 4 + 8 * half; }
  Sym column(int64_t sum) const { return sum / 4 * 8 + all_.thread % 4 * 2 + sum % 2; }
  static std::vector<int64_t> sums_in_row(int64_t half, size_t count) {
    std::vector<int64_t> found;
    for (int64_t i = 2 * half; std::cmp_less(i, count); i += 4)
      found.insert(found.end(), {i, i + 1});
    return found;
  }
  /// Combines the values of the four threads that share a row.
  Value along_row(ScalarOp combiner, Value own) {
    for (const int64_t bits : {1, 2})
      own = builder_.apply(combiner, {own, builder_.exchange(own, bits)});
    return own;
  }

  /// Padded with zeros. Values are transposed, since the keys are their product's depth.
  void fetch(Role role, const Sym& first, int64_t count, Tile to) {
    const Sym& rows = role == Query ? queries_ : keys_;
    const Sym& width = role == Values ? features_ : depth_;
    all_.share(count * width_, [&](const Sym& cell) {
      const Sym i = cell / width_;
      const Sym d = cell % width_;
      const auto [array, offset] =
          terms_.address(fusion_.operands[role], at(within(first + i, rows), within(d, width)));
      builder_.store(to.array, role == Values ? d * to.pitch() + i : i * to.pitch() + d,
                     builder_.load(array, offset, first + i < rows && d < width));
    });
  }

  void multiply(Tile left, Tile right, std::span<const Value> sums) {
    builder_.loop(left.depth / 16, [&](const Sym& step) {
      for (int64_t i = 0; i < std::ssize(sums); i += 4) {
        builder_.multiply_tiles({first_row() * left.pitch() + 16 * step,
                                 2 * i * right.pitch() + 16 * step, left.pitch()},
                                left.array, right.array, sums.subspan(i).first<4>());
      }
    });
  }

  void absorb(int64_t half, const std::vector<Value>& scores, const Sym& first_key, Tile weights) {
    const std::vector<int64_t> own = sums_in_row(half, scores.size());
    const Value before = builder_.read(peaks_[half]);
    Value peak = before;
    for (const int64_t i : own) {
      const Value score =
          finished(builder_.read(scores[i]), first_query_ + row(half), first_key + column(i));
      builder_.assign(scores[i], score);
      peak = builder_.apply(ScalarOp::Max, {peak, score});
    }
    peak = along_row(ScalarOp::Max, peak);
    const Value shift = shift_for(peak);
    const Value correction = builder_.apply(ScalarOp::Exp, {before - shift});
    Value total = builder_.read(totals_[half]) * correction;
    for (const int64_t i : own) {
      const Value weight = builder_.apply(ScalarOp::Exp, {builder_.read(scores[i]) - shift});
      builder_.store(weights.array, row(half) * weights.pitch() + column(i), cast(weight, half_));
      total = total + weight;
    }
    builder_.assign(peaks_[half], peak);
    builder_.assign(totals_[half], total);
    for (const int64_t i : sums_in_row(half, results_.size()))
      builder_.assign(results_[i], builder_.read(results_[i]) * correction);
  }

  void finish(int64_t half) {
    const Value factor = factor_for(along_row(ScalarOp::Add, builder_.read(totals_[half])));
    const Sym query = first_query_ + row(half);
    for (const int64_t i : sums_in_row(half, results_.size())) {
      builder_.when(query < queries_ && column(i) < features_, [&] {
        terms_.store_product(
            at(builder_.named(query, queries_), builder_.named(column(i), features_)),
            builder_.read(results_[i]) * factor);
      });
    }
  }

  DType half_;
  int64_t width_;
  std::vector<Value> results_, peaks_;
  /// Of this thread's own keys.
  std::vector<Value> totals_;
};

}  // namespace

kir::Kernel schedule_attention_tiles(const compiler::Fusion& fusion,
                                     const ir::Attention& attention) {
  return Scheduler(fusion, attention).run();
}

}  // namespace wick::gpu
