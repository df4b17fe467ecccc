// The lanes run over a tile of queries. Scores and results are therefore held transposed, the
// online softmax needs no step across lanes, and keys and values are only ever broadcast. Each
// block of keys is copied once, and serves all the tiles of the task.
#include <algorithm>

#include "wick/backends/cpu/schedules/attention.h"
#include "wick/backends/cpu/schedules/register_tile.h"

namespace wick::cpu {
namespace {

using kir::Value;
using enum AttentionTask::Role;

/// The keys of a block: whole register tiles, and enough to pay for rescaling the results.
int64_t keys_per_block(const Sym& keys, int64_t rows, int64_t most) {
  const Sym even = keys.is_constant()
                       ? sym::ceil_div(sym::max(keys, 1), sym::ceil_div(sym::max(keys, 1), most))
                       : most;
  return sym::ceil_div(even, rows).value() * rows;
}

Value higher(Value a, Value b) { return select(a < b, b, a); }

/// bfloat16 operands go in pairs where the processor multiplies those.
const Microkernel& microkernel_of(const AttentionTask& task) {
  const DType held = task.fusion.terms[task.fusion.operands[Query].term].dtype;
  const Microkernel& narrow = microkernel_for({held, held, task.dtype}, task.target);
  return narrow.step == 2 && (task.depth % 2).is(0)
             ? narrow
             : microkernel_for({task.dtype, task.dtype, task.dtype}, task.target);
}

class Schedule {
 public:
  explicit Schedule(const AttentionTask& task)
      : task_(task),
        builder_(task.builder),
        microkernel_(microkernel_of(task)),
        step_(microkernel_.step),
        depth_(task.depth / step_),
        width_(task.fusion.claim().tile),
        rows_(tile_rows(task.target, task.dtype, width_)),
        key_block_(keys_per_block(task.keys, rows_, task.target.tuning.attention.most_keys)),
        lanes_(std::min<int64_t>(width_ & -width_, most_lanes(task.target))),
        features_(task.features.is_constant() ? task.features
                                              : sym::ceil_div(task.features, rows_) * rows_),
        queries_(builder_.scratch(task.dtype, in_vectors(depth_) * task.block)),
        results_(builder_.scratch(task.dtype, features_ * task.block + task.target.lanes * width_)),
        peaks_(builder_.scratch(task.dtype, task.block)),
        totals_(builder_.scratch(task.dtype, task.block)),
        keys_(builder_.scratch(task.dtype, depth_ * key_block_)),
        values_(builder_.scratch(task.dtype, features_ * key_block_)),
        scores_(builder_.scratch(task.dtype, key_block_ * width_)),
        corrections_(builder_.scratch(task.dtype, width_)),
        by_query_(builder_.scratch(task.dtype,
                                   in_vectors(sym::max(task.depth, task.features)) * width_)) {}

  void run() {
    tiles_ = builder_.named(sym::ceil_div(task_.query_count, width_), task_.block / width_ + 1);
    prefetch_share_ = builder_.named(sym::ceil_div(rows_, sym::max(tiles_, 1)), rows_ + 1);
    for_each_tile([&] { start(); });
    const Sym visible = task_.visible_keys(task_.query_count);
    builder_.loop(sym::ceil_div(visible, key_block_), sym::ceil_div(task_.most_keys, key_block_),
                  [&](const Sym& block) {
                    first_key_ = block * key_block_;
                    const Value copied = builder_.declare(builder_.condition(false));
                    for_each_tile([&] {
                      const Sym seen = task_.visible_keys(tile_ + tile_queries());
                      key_count_ = builder_.named(
                          sym::max(sym::min(seen - first_key_, key_block_), 0), key_block_ + 1);
                      builder_.when(sees_any_key(), [&] {
                        builder_.when(builder_.read(copied) == builder_.condition(false),
                                      [&] { copy_block(visible); });
                        builder_.assign(copied, builder_.condition(true));
                        score();
                        if (!task_.kind.shaping.empty()) shape();
                        mask();
                        soften();
                        if (step_ > 1) pair_weights();
                        weigh_values();
                      });
                    });
                  });
    for_each_tile([&] { finish(); });
  }

 private:
  void for_each_tile(const std::function<void()>& body) {
    builder_.loop(tiles_, task_.block / width_, [&](const Sym& tile) {
      tile_ = tile * width_;
      body();
    });
  }
  void for_each_key(const kir::Builder::Body& body) { builder_.loop(key_count_, key_block_, body); }
  void for_each_query(const kir::Builder::Body& body) {
    builder_.vector_loop(lanes_, width_, body);
  }

  /// The squares of one vector a side that cover a tile of this many rows.
  void for_each_square(const Sym& rows,
                       const std::function<void(const Sym& row, const Sym& lane)>& body) {
    const int64_t side = task_.target.lanes;
    builder_.loop(sym::ceil_div(rows, side), [&](const Sym& i) {
      builder_.loop(width_ / side, [&](const Sym& j) { body(i * side, j * side); });
    });
  }

  Sym in_vectors(const Sym& count) const {
    return sym::ceil_div(count, task_.target.lanes) * task_.target.lanes;
  }
  Sym tile_queries() const { return sym::min(task_.query_count - tile_, width_); }
  Sym query_cell(const Sym& d, const Sym& lane) const {
    return tile_ * in_vectors(depth_) + d * width_ + lane;
  }
  Sym result_cell(const Sym& feature, const Sym& lane) const {
    return tile_ * features_ + feature * width_ + lane;
  }
  Value score_at(const Sym& key, const Sym& lane) {
    return builder_.load(scores_, key * width_ + lane);
  }

  /// Scratch memory holds a pair of bfloat16 as if it were a float32.
  Value word_of(const std::function<Value(int64_t part)>& number) {
    if (step_ == 1) return number(0);
    const auto bits = [&](double value) { return builder_.constant(value, DType::UInt32); };
    const auto rounded = [&](int64_t part) {
      return bitcast(number(part), DType::UInt32) + bits(0x8000);
    };
    const Value low = rounded(0) >> bits(16);
    return bitcast(low | (rounded(1) & bits(0xffff'0000)), task_.dtype);
  }
  Value word_at(Value array, const Sym& offset) {
    const Value word = builder_.load(array, offset);
    return step_ == 1 ? word : bitcast(word, DType::Int32);
  }
  /// The same for two neighbouring keys, of which the second may be past the last.
  Value word_of_keys(const Sym& first, const Sym& count,
                     const std::function<Value(const Sym&)>& number) {
    return word_of([&](int64_t part) {
      if (part == 0) return number(first);
      return select(builder_.condition(first + 1 < count), number(sym::min(first + 1, count - 1)),
                    task_.number(0));
    });
  }

  Value bias(const Sym& key, const Sym& lane) const {
    return task_.bias(tile_, lane, first_key_ + key);
  }

  /// Transposes the queries, by way of a dense copy in which the last fills the spare lanes.
  void start() {
    const Value scale = task_.scale();
    const Sym pitch = in_vectors(depth_);
    builder_.loop(width_, [&](const Sym& query) {
      builder_.vector_loop(task_.target.lanes, depth_, [&](const Sym& d) {
        const Value word = word_of([&](int64_t part) {
          return task_.element(Query, sym::min(tile_ + query, task_.query_count - 1),
                               d + part * depth_);
        });
        // A pair could not take the scale without rounding, so then the scores do.
        builder_.store(by_query_, query * pitch + d, step_ == 1 ? word * scale : word);
      });
    });
    for_each_square(depth_, [&](const Sym& d, const Sym& lane) {
      builder_.transpose(
          by_query_, queries_,
          {task_.target.lanes, {lane * pitch + d, pitch}, {query_cell(d, lane), width_}});
    });
    for_each_query([&](const Sym& lane) {
      builder_.store(peaks_, tile_ + lane, task_.number(AttentionTask::minus_infinity));
      builder_.store(totals_, tile_ + lane, task_.number(0));
      builder_.loop(features_, [&](const Sym& feature) {
        builder_.store(results_, result_cell(feature, lane), task_.number(0));
      });
    });
  }

  Value sees_any_key() {
    if (!task_.has_bias()) return builder_.condition(key_count_ > 0);
    const int64_t lanes = task_.target.lanes;
    const Value hidden = task_.number(AttentionTask::minus_infinity);
    const Value seen = builder_.declare(builder_.condition(false));
    const auto search = [&](const Sym& count) {
      const Value found = builder_.declare(builder_.condition(false), lanes);
      builder_.vector_loop(lanes, tile_queries(), width_, [&](const Sym& lane) {
        builder_.loop(count, key_block_, [&](const Sym& key) {
          builder_.assign(found, builder_.read(found) | (bias(key, lane) != hidden));
        });
      });
      builder_.assign(seen, builder_.fold(kir::ScalarOp::Or, builder_.read(found)));
    };
    // As a rule the first key settles it.
    search(sym::min(key_count_, 1));
    builder_.when(builder_.read(seen) == builder_.condition(false), [&] { search(key_count_); });
    return builder_.read(seen);
  }

  /// A dense copy spares the products the cache conflicts of large strides.
  void copy_block(const Sym& visible) {
    const Sym count = builder_.named(sym::min(visible - first_key_, key_block_), key_block_ + 1);
    builder_.loop(count, key_block_, [&](const Sym& key) {
      builder_.vector_loop(lanes_for(task_.target, depth_), depth_, [&](const Sym& d) {
        builder_.store(keys_, key * depth_ + d, word_of([&](int64_t part) {
                         return task_.element(Key, first_key_ + key, d + part * depth_);
                       }));
      });
      builder_.when(key % step_ == 0, [&] {
        builder_.vector_loop(lanes_for(task_.target, task_.features), task_.features,
                             [&](const Sym& d) {
                               builder_.store(values_, key / step_ * features_ + d,
                                              word_of_keys(key, count, [&](const Sym& each) {
                                                return task_.element(Values, first_key_ + each, d);
                                              }));
                             });
      });
    });
  }

  /// A share of the rows that come next: keys and values, the next task's queries, and this task's
  /// results. Rows that lie far apart are slow to fetch on demand.
  void prefetch(const Sym& group) {
    const Sym first = (group * tiles_ + tile_ / width_) * prefetch_share_;
    builder_.loop(sym::min(prefetch_share_, key_count_ - first), rows_, [&](const Sym& i) {
      task_.prefetch(Key, first_key_ + key_count_ + first + i);
      task_.prefetch(Values, first_key_ + key_count_ + first + i);
      builder_.when(first_key_ + first + i < task_.query_count, [&] {
        task_.prefetch(Query, task_.query_count + first_key_ + first + i);
        task_.prefetch_result(first_key_ + first + i);
      });
    });
  }

  /// Rows of the last tile that are past the last key compute leftovers which nothing reads.
  void score() {
    const auto zero = [&](int64_t, const Sym&) { return task_.number(0); };
    builder_.loop(sym::ceil_div(key_count_, rows_), key_block_ / rows_, [&](const Sym& group) {
      const Sym first = group * rows_;
      prefetch(group);
      RegisterTile::with(
          builder_, task_.target, microkernel_, rows_, width_, zero, [&](RegisterTile& tile) {
            tile.loop(depth_, depth_, [&](const Sym& d, int64_t) {
              tile.multiply_add(
                  [&](int64_t row) { return word_at(keys_, (first + row) * depth_ + d); },
                  [&](const Sym& lane) { return word_at(queries_, query_cell(d, lane)); });
            });
            tile.for_each([&](int64_t row, const Sym& lane, Value sum) {
              builder_.store(scores_, (first + row) * width_ + lane,
                             step_ == 1 ? sum : sum * task_.scale());
            });
          });
    });
  }

  void shape() {
    for_each_key([&](const Sym& key) {
      for_each_query([&](const Sym& lane) {
        builder_.store(scores_, key * width_ + lane, task_.shaped(score_at(key, lane)));
      });
    });
  }

  void mask() {
    if (!task_.kind.causal) return;
    const Sym diagonal = task_.first_query + tile_ - first_key_;
    const Sym first = sym::max(diagonal + 1, 0);
    builder_.loop(key_count_ - first, key_block_, [&](const Sym& i) {
      for_each_query([&](const Sym& lane) {
        builder_.store(
            scores_, (first + i) * width_ + lane,
            select(builder_.condition(first + i <= diagonal + lane), score_at(first + i, lane),
                   task_.number(AttentionTask::minus_infinity)));
      });
    });
  }

  /// Turns scores into weights relative to the highest so far. A NaN shows in the total.
  void soften() {
    for_each_query([&](const Sym& lane) {
      const Value before = builder_.load(peaks_, tile_ + lane);
      const Value highest = builder_.declare(before, lanes_);
      for_each_key([&](const Sym& key) {
        Value score = score_at(key, lane);
        if (task_.has_bias()) {
          score = score + bias(key, lane);
          builder_.store(scores_, key * width_ + lane, score);
        }
        builder_.assign(highest, higher(builder_.read(highest), score));
      });
      const Value shift = task_.shift_for(builder_.read(highest));
      const Value total = builder_.declare(task_.number(0), lanes_);
      for_each_key([&](const Sym& key) {
        const Value weight = task_.weight_of(score_at(key, lane) - shift);
        const Sym query = sym::min(tile_ + lane, task_.query_count - 1);
        builder_.store(scores_, key * width_ + lane,
                       task_.dropped(weight, query, first_key_ + key));
        builder_.assign(total, builder_.read(total) + weight);
      });
      const Value correction = task_.weight_of(before - shift);
      builder_.store(peaks_, tile_ + lane, builder_.read(highest));
      builder_.store(corrections_, lane, correction);
      builder_.store(totals_, tile_ + lane,
                     fma(builder_.load(totals_, tile_ + lane), correction, builder_.read(total)));
    });
  }

  void pair_weights() {
    builder_.loop(sym::ceil_div(key_count_, step_), key_block_, [&](const Sym& pair) {
      for_each_query([&](const Sym& lane) {
        builder_.store(scores_, pair * width_ + lane,
                       word_of_keys(pair * step_, key_count_,
                                    [&](const Sym& key) { return score_at(key, lane); }));
      });
    });
  }

  void weigh_values() {
    if (!features_.is_constant()) {
      // The last tile is a shorter one where that is enough.
      const int64_t shorter = rows_ * 2 / 3;
      const Sym whole = (task_.features + rows_ - shorter - 1) / rows_;
      builder_.loop(whole, [&](const Sym& i) { weigh_features(i * rows_, rows_); });
      builder_.when(whole * rows_ < task_.features,
                    [&] { weigh_features(whole * rows_, shorter); });
      return;
    }
    int64_t first = 0;
    for (const Tiles& tiles : even_tiles(features_.value(), rows_)) {
      builder_.loop(tiles.count,
                    [&](const Sym& i) { weigh_features(first + i * tiles.rows, tiles.rows); });
      first += tiles.count * tiles.rows;
    }
  }

  void weigh_features(const Sym& first, int64_t rows) {
    const auto corrected = [&](int64_t row, const Sym& lane) {
      return builder_.load(results_, result_cell(first + row, lane)) *
             builder_.load(corrections_, lane);
    };
    RegisterTile::with(
        builder_, task_.target, microkernel_, rows, width_, corrected, [&](RegisterTile& tile) {
          tile.loop(sym::ceil_div(key_count_, step_), key_block_, [&](const Sym& key, int64_t) {
            tile.multiply_add(
                [&](int64_t row) { return word_at(values_, key * features_ + first + row); },
                [&](const Sym& lane) { return word_at(scores_, key * width_ + lane); });
          });
          tile.for_each([&](int64_t row, const Sym& lane, Value sum) {
            builder_.store(results_, result_cell(first + row, lane), sum);
          });
        });
  }

  void finish() {
    for_each_query([&](const Sym& lane) {
      builder_.store(totals_, tile_ + lane, task_.factor_for(builder_.load(totals_, tile_ + lane)));
    });
    const Sym pitch = in_vectors(task_.features);
    for_each_square(task_.features, [&](const Sym& feature, const Sym& lane) {
      builder_.transpose(results_, by_query_,
                         {task_.target.lanes,
                          {result_cell(feature, lane), width_},
                          {lane * pitch + feature, pitch}});
    });
    builder_.loop(tile_queries(), width_, [&](const Sym& query) {
      const Value factor = builder_.load(totals_, tile_ + query);
      // A single feature drops out of the result's index, which would leave all lanes one address.
      builder_.vector_loop(
          task_.features.is(1) ? 0 : task_.target.lanes, task_.features, [&](const Sym& feature) {
            task_.store(tile_ + query, feature,
                        builder_.load(by_query_, query * pitch + feature) * factor);
          });
    });
  }

  const AttentionTask& task_;
  kir::Builder& builder_;
  const Microkernel& microkernel_;
  /// The numbers in each word that it multiplies, and the words of a query or a key.
  int64_t step_;
  Sym depth_;
  int64_t width_;
  int64_t rows_;
  int64_t key_block_;
  /// Of the loops over a tile's queries.
  int64_t lanes_;
  /// If their number is not known, rounded up to whole register tiles.
  Sym features_;
  // Scratch arrays. Each tile has its own part of the first four; keys and values lie as they come.
  Value queries_, results_, peaks_, totals_, keys_, values_, scores_, corrections_;
  /// A tile's queries or results, with a row of whole vectors for each query.
  Value by_query_;

  /// How many tiles the task has, and how many rows each prefetches for each group of keys.
  Sym tiles_, prefetch_share_;
  /// The first query of the tile at hand, within the task, and the keys that it is meeting.
  Sym tile_, first_key_, key_count_;
};

}  // namespace

void attend_in_tiles(const AttentionTask& task) { Schedule(task).run(); }

}  // namespace wick::cpu
