// A task is one block of queries of one head, and the lanes run over those queries. Scores and
// results are therefore held transposed, the online softmax needs no step across lanes, and keys
// and values are only ever broadcast, so any strides serve.
#include <limits>

#include "wick/backends/cpu/register_tile.h"
#include "wick/backends/cpu/schedules.h"
#include "wick/compiler/term_emitter.h"

namespace wick::cpu {
namespace {

using compiler::Fusion;
using kir::ScalarOp;
using kir::Value;
using Mode = kir::For::Mode;

constexpr DType f32 = DType::Float32;
constexpr int64_t key_block = 64;
constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

enum Role : uint8_t { Query, Key, Values, Scale, Bias };

class Scheduler {
 public:
  Scheduler(const Fusion& fusion, const Target& target, bool causal)
      : fusion_(fusion),
        target_(target),
        causal_(causal),
        width_(fusion.claim().tile),
        // Head sizes are powers of two, which tiles of four or eight rows divide.
        rows_(tile_rows(target, f32, width_) >= 8 ? 8 : 4),
        heads_(fusion.result.sizes()),
        queries_(heads_.end()[-2]),
        keys_(fusion.operands[Key].sizes().end()[-2]),
        depth_(fusion.operands[Query].sizes().back()),
        features_(heads_.back()),
        builder_(product({heads_.begin(), heads_.end() - 2}) * sym::ceil_div(queries_, width_),
                 fusion.variable_count),
        terms_(builder_, fusion) {
    heads_.resize(heads_.size() - 2);
  }

  kir::Kernel run() {
    start_task();
    const Sym visible = causal_ ? sym::min(keys_, first_query_ + width_) : keys_;
    builder_.loop(Mode::Serial, sym::ceil_div(visible, key_block), sym::ceil_div(keys_, key_block),
                  [&](const Sym& block) {
                    const Sym first = block * key_block;
                    const Sym count = sym::min(visible - first, key_block);
                    copy_block(Key, first, count, depth_);
                    score(count);
                    mask(first, count);
                    soften(count);
                    copy_block(Values, first, count, features_);
                    weigh_values(count);
                  });
    finish_task();
    const Sym products =
        product(heads_) * queries_ * keys_ * (depth_ + features_) / (causal_ ? 2 : 1);
    return builder_.finish(products * 2 / target_.lanes, products * 2);
  }

 private:
  Value number(double value) { return builder_.constant(value, f32); }
  Sym padded(const Sym& size) const { return sym::ceil_div(size, rows_) * rows_; }

  sym::Index at(const Sym& row, const Sym& column) const {
    sym::Index index = head_;
    index.insert(index.end(), {row, column});
    return index;
  }

  Value element(Role role, const Sym& row, const Sym& column, const SymBool& guard = true) {
    const auto [array, offset] = terms_.address(fusion_.operands[role], at(row, column));
    return cast(builder_.load(array, offset, guard), f32);
  }

  SymBool is_query(const Sym& lane) const { return first_query_ + lane < queries_; }

  void start_task() {
    Shape counts = heads_;
    counts.push_back(sym::ceil_div(queries_, width_));
    head_ = sym::unflatten(builder_.task(), counts);
    for (size_t i = 0; i < head_.size(); ++i) head_[i] = builder_.named(head_[i], counts[i]);
    first_query_ = head_.back() * width_;
    head_.pop_back();

    scaled_queries_ = builder_.scratch(f32, depth_ * width_);
    scores_ = builder_.scratch(f32, key_block * width_);
    results_ = builder_.scratch(f32, padded(features_) * width_);
    block_ = builder_.scratch(f32, key_block * padded(sym::max(depth_, features_)));
    peaks_ = builder_.scratch(f32, width_);
    totals_ = builder_.scratch(f32, width_);
    corrections_ = builder_.scratch(f32, width_);

    const Value scale = cast(terms_.element(fusion_.operands[Scale], {}), f32);
    builder_.vector_loop(width_, [&](const Sym& lane) {
      builder_.loop(depth_, [&](const Sym& d) {
        builder_.store(scaled_queries_, d * width_ + lane,
                       element(Query, first_query_ + lane, d, is_query(lane)) * scale);
      });
      builder_.store(peaks_, lane, number(minus_infinity));
      builder_.store(totals_, lane, number(0));
    });
    builder_.vector_loop(padded(features_) * width_,
                         [&](const Sym& i) { builder_.store(results_, i, number(0)); });
  }

  /// A dense copy costs little beside the products, and spares them the cache conflicts of large
  /// strides.
  void copy_block(Role role, const Sym& first, const Sym& count, const Sym& size) {
    builder_.loop(Mode::Serial, count, key_block, [&](const Sym& key) {
      builder_.vector_loop(size, [&](const Sym& d) {
        builder_.store(block_, key * padded(size) + d, element(role, first + key, d));
      });
    });
  }

  /// Rows of the last tile that are past `count` compute leftovers which nothing reads.
  void score(const Sym& count) {
    builder_.loop(
        Mode::Serial, sym::ceil_div(count, rows_), key_block / rows_, [&](const Sym& group) {
          const auto key = [&](int64_t row) { return group * rows_ + row; };
          RegisterTile::with(
              builder_, target_, rows_, width_, [&](int64_t, const Sym&) { return number(0); },
              [&](RegisterTile& tile) {
                builder_.loop(depth_, [&](const Sym& d) {
                  tile.multiply_add(
                      [&](int64_t row) {
                        return builder_.load(block_, key(row) * padded(depth_) + d);
                      },
                      [&](const Sym& lane) {
                        return builder_.load(scaled_queries_, d * width_ + lane);
                      });
                });
                tile.for_each([&](int64_t row, const Sym& lane, Value sum) {
                  builder_.store(scores_, key(row) * width_ + lane, sum);
                });
              });
        });
  }

  void update_scores(
      const Sym& count,
      const std::function<Value(const Sym& key, const Sym& lane, Value score)>& update) {
    builder_.loop(Mode::Serial, count, key_block, [&](const Sym& key) {
      builder_.vector_loop(width_, [&](const Sym& lane) {
        builder_.store(scores_, key * width_ + lane,
                       update(key, lane, builder_.load(scores_, key * width_ + lane)));
      });
    });
  }

  void mask(const Sym& first, const Sym& count) {
    if (fusion_.operands.size() > Bias) {
      update_scores(count, [&](const Sym& key, const Sym& lane, Value score) {
        return score + element(Bias, first_query_ + lane, first + key, is_query(lane));
      });
    }
    if (!causal_) return;
    builder_.when(first + key_block - 1 > first_query_, [&] {
      update_scores(count, [&](const Sym& key, const Sym& lane, Value score) {
        return select(builder_.condition(first + key <= first_query_ + lane), score,
                      number(minus_infinity));
      });
    });
  }

  /// Turns scores into weights relative to the highest so far. A NaN shows in the total.
  void soften(const Sym& count) {
    builder_.vector_loop(width_, [&](const Sym& lane) {
      const Value before = builder_.load(peaks_, lane);
      const Value highest = builder_.declare(before, true);
      builder_.loop(Mode::Serial, count, key_block, [&](const Sym& key) {
        const Value score = builder_.load(scores_, key * width_ + lane);
        const Value so_far = builder_.read(highest);
        builder_.assign(highest, select(so_far < score, score, so_far));
      });
      const Value peak = builder_.read(highest);
      const Value shift = select(peak == number(minus_infinity), number(0), peak);
      const Value correction = builder_.apply(ScalarOp::Exp, {before - shift});
      const Value total = builder_.declare(number(0), true);
      builder_.loop(Mode::Serial, count, key_block, [&](const Sym& key) {
        const Value weight =
            builder_.apply(ScalarOp::Exp, {builder_.load(scores_, key * width_ + lane) - shift});
        builder_.store(scores_, key * width_ + lane, weight);
        builder_.assign(total, builder_.read(total) + weight);
      });
      builder_.store(peaks_, lane, peak);
      builder_.store(corrections_, lane, correction);
      builder_.store(totals_, lane,
                     fma(builder_.load(totals_, lane), correction, builder_.read(total)));
    });
  }

  void weigh_values(const Sym& count) {
    builder_.loop(sym::ceil_div(features_, rows_), [&](const Sym& group) {
      const auto cell = [&](int64_t row, const Sym& lane) {
        return (group * rows_ + row) * width_ + lane;
      };
      const auto corrected = [&](int64_t row, const Sym& lane) {
        return builder_.load(results_, cell(row, lane)) * builder_.load(corrections_, lane);
      };
      RegisterTile::with(builder_, target_, rows_, width_, corrected, [&](RegisterTile& tile) {
        builder_.loop(Mode::Serial, count, key_block, [&](const Sym& key) {
          tile.multiply_add(
              [&](int64_t row) {
                return builder_.load(block_, key * padded(features_) + group * rows_ + row);
              },
              [&](const Sym& lane) { return builder_.load(scores_, key * width_ + lane); });
        });
        tile.for_each([&](int64_t row, const Sym& lane, Value sum) {
          builder_.store(results_, cell(row, lane), sum);
        });
      });
    });
  }

  void finish_task() {
    builder_.loop(
        Mode::Serial, sym::min(queries_ - first_query_, width_), width_, [&](const Sym& query) {
          const Value total = builder_.load(totals_, query);
          const Value factor = select(total == number(0), number(0), number(1) / total);
          builder_.vector_loop(features_, [&](const Sym& feature) {
            terms_.store_product(at(first_query_ + query, feature),
                                 builder_.load(results_, feature * width_ + query) * factor);
          });
        });
  }

  const Fusion& fusion_;
  const Target& target_;
  bool causal_;
  int64_t width_;
  int64_t rows_;
  Shape heads_;
  Sym queries_;
  Sym keys_;
  Sym depth_;
  Sym features_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  sym::Index head_;
  Sym first_query_;
  // Scratch arrays, with queries innermost but for `block_`, which holds keys or values as they
  // come.
  Value scaled_queries_, scores_, results_, block_, peaks_, totals_, corrections_;
};

}  // namespace

kir::Kernel schedule_attention(const Fusion& fusion, const ir::Attention& attention,
                               const Target& target) {
  return Scheduler(fusion, target, attention.causal).run();
}

}  // namespace wick::cpu
