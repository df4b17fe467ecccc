// One query at a time, as in decoding. The lanes run along a key or a value, and what the mask
// hides, such as the unused part of a cache, is not read.
#include "wick/backends/cpu/schedules/attention.h"

namespace wick::cpu {
namespace {

using kir::ScalarOp;
using kir::Value;
using enum AttentionTask::Role;

/// Leaves the scores in `scores`, and returns how many keys there are up to the last that is seen.
Sym score(const AttentionTask& task, const Sym& query, Value scores) {
  kir::Builder& builder = task.builder;
  const int64_t lanes = task.target.lanes;
  const Value hidden = task.number(AttentionTask::minus_infinity);
  const Value scale = task.scale();
  const Value seen = builder.declare(builder.index(0));
  builder.loop(task.visible_keys(query + 1), task.most_keys, [&](const Sym& key) {
    const Value bias = task.has_bias() ? task.bias(0, query, key) : task.number(0);
    builder.store(scores, key, hidden);
    builder.when(bias != hidden, [&] {
      const Value sum = builder.declare(task.number(0), lanes);
      builder.vector_loop(lanes, task.depth, [&](const Sym& d) {
        builder.assign(
            sum, fma(task.element(Query, query, d), task.element(Key, key, d), builder.read(sum)));
      });
      builder.store(scores, key,
                    task.shaped(builder.fold(ScalarOp::Add, builder.read(sum)) * scale) + bias);
      builder.assign(seen, builder.index(key + 1));
    });
  });
  Sym count = builder.variable(task.most_keys + 1);
  builder.bind(count, builder.read(seen));
  return count;
}

/// Turns scores into weights, and returns their total.
Value soften(const AttentionTask& task, const Sym& query, Value scores, const Sym& count) {
  kir::Builder& builder = task.builder;
  const int64_t lanes = task.target.lanes;
  const auto reduce = [&](ScalarOp combiner, const std::function<Value(const Sym&)>& term) {
    const Value sum = builder.declare(builder.constant(identity(combiner, task.dtype)), lanes);
    builder.vector_loop(lanes, count, task.most_keys, [&](const Sym& key) {
      builder.assign(sum, builder.apply(combiner, {term(key), builder.read(sum)}));
    });
    return builder.fold(combiner, builder.read(sum));
  };
  const Value shift = task.shift_for(
      reduce(ScalarOp::Max, [&](const Sym& key) { return builder.load(scores, key); }));
  return reduce(ScalarOp::Add, [&](const Sym& key) {
    const Value weight = task.weight_of(builder.load(scores, key) - shift);
    builder.store(scores, key, task.dropped(weight, query, key));
    return weight;
  });
}

}  // namespace

void attend_by_row(const AttentionTask& task) {
  kir::Builder& builder = task.builder;
  const Value weights = builder.scratch(task.dtype, task.most_keys);
  const int64_t lanes = lanes_for(task.target, task.features);
  builder.loop(task.query_count, task.block, [&](const Sym& query) {
    const Sym count = score(task, query, weights);
    const Value factor = task.factor_for(soften(task, query, weights, count));
    builder.vector_loop(task.features.is(1) ? 0 : lanes, task.features, [&](const Sym& feature) {
      const Value sum = builder.declare(task.number(0), task.features.is(1) ? 0 : lanes);
      builder.loop(count, task.most_keys, [&](const Sym& key) {
        builder.assign(sum, fma(builder.load(weights, key), task.element(Values, key, feature),
                                builder.read(sum)));
      });
      task.store(query, feature, builder.read(sum) * factor);
    });
  });
}

}  // namespace wick::cpu
