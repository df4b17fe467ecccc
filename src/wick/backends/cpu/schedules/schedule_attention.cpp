// Divides attention into tasks, and picks the schedule: at each call, if the sizes vary.
#include <algorithm>

#include "wick/backends/cpu/schedules/attention.h"
#include "wick/backends/cpu/schedules/schedules.h"
#include "wick/ir/kernel_math.h"
#include "wick/sym/bindings.h"

namespace wick::cpu {
namespace {

using kir::Value;

/// More queries share each copy of the keys and values, as long as the threads all have work.
int64_t queries_per_task(const Sym& heads, const Sym& queries, const Sym& row_bytes, int64_t tile,
                         const Target& target) {
  const Tuning::Attention& tuning = target.tuning.attention;
  // Their rows and those of their results stay in the L2 cache.
  const Sym most = row_bytes.is_constant()
                       ? sym::max(target.l2_bytes / 2 / sym::max(row_bytes, 1), tile)
                       : tuning.most_queries;
  if (!queries.is_constant() || !heads.is_constant())
    return sym::ceil_div(tuning.usual_queries, tile).value() * tile;
  const Sym blocks =
      sym::max(sym::ceil_div(queries, most),
               sym::ceil_div(target.tuning.tasks.per_thread * target.threads, sym::max(heads, 1)));
  return sym::max(sym::ceil_div(queries, blocks * tile), 1).value() * tile;
}

sym::Index with(sym::Index head, const Sym& row, const Sym& column) {
  head.insert(head.end(), {row, column});
  return head;
}

/// Confines a task to one sequence of a ragged batch. Sequence i has the slots from
/// i + offset[i] / block on, which are enough for its blocks, so no table of tasks is needed.
void enter_sequence(AttentionTask& task, const Sym& slot, const Sym& sequences) {
  kir::Builder& builder = task.builder;
  const compiler::Operand& query_offsets = task.fusion.operands.end()[-2];
  const compiler::Operand& key_offsets = task.fusion.operands.back();
  const Sym all_queries = task.queries;
  const auto as_index = [&](Value value, const Sym& most) {
    Sym variable = builder.variable(most + 2);
    builder.bind(variable, value);
    return variable;
  };
  // Offsets are the user's memory, so they are clamped.
  const auto offset = [&](const compiler::Operand& offsets, const Sym& i, const Sym& total) {
    const Value low =
        builder.apply(kir::ScalarOp::Max, {task.terms.element(offsets, {i}), builder.index(0)});
    return as_index(builder.apply(kir::ScalarOp::Min, {low, builder.index(total)}), total);
  };

  constexpr int64_t most_halvings = 40;
  const Value found = builder.declare(builder.index(0));
  const Value candidates = builder.declare(builder.index(sequences));
  builder.loop(most_halvings, [&](const Sym&) {
    builder.when(builder.index(1) < builder.read(candidates), [&] {
      const Value half = builder.read(candidates) >> builder.index(1);
      const Sym middle = as_index(builder.read(found) + half, sequences);
      builder.when(middle + offset(query_offsets, middle, all_queries) / task.block <= slot,
                   [&] { builder.assign(found, builder.index(middle)); });
      builder.assign(candidates, builder.read(candidates) - half);
    });
  });

  const Sym sequence = as_index(builder.read(found), sequences);
  const auto count = [&](const Sym& value, const Sym& most) {
    return as_index(builder.index(sym::max(value, 0)), most);
  };
  task.query_base = offset(query_offsets, sequence, all_queries);
  task.key_base = offset(key_offsets, sequence, task.most_keys);
  task.queries =
      count(offset(query_offsets, sequence + 1, all_queries) - task.query_base, all_queries);
  task.keys =
      count(offset(key_offsets, sequence + 1, task.most_keys) - task.key_base, task.most_keys);
  task.first_query =
      count(sym::min((slot - sequence - task.query_base / task.block) * task.block, task.queries),
            all_queries);
  task.query_count = count(sym::min(task.queries - task.first_query, task.block), task.block);
}

}  // namespace

Value AttentionTask::scale() const {
  return cast(terms.element(fusion.operands[Scale], {}), dtype);
}

Value AttentionTask::element(Role role, const Sym& row, const Sym& column) const {
  return cast(terms.element(fusion.operands[role], with(head, row_of(role, row), column)), dtype);
}

void AttentionTask::prefetch(Role role, const Sym& row) const {
  const compiler::Operand& operand = fusion.operands[role];
  const int64_t line = target.cache_line / size_of(fusion.terms[operand.term].dtype);
  builder.loop(sym::ceil_div(operand.sizes().back(), line), [&](const Sym& i) {
    const auto [array, offset] = terms.address(operand, with(head, row_of(role, row), i * line));
    builder.prefetch(array, offset);
  });
}

void AttentionTask::prefetch_result(const Sym& query) const {
  const int64_t line = target.cache_line / size_of(fusion.arrays[0]);
  builder.loop(sym::ceil_div(features, line), [&](const Sym& i) {
    const sym::Index index = with(head, row_of(Query, query), i * line);
    const auto [array, offset] = terms.at(fusion.result, index).destination();
    builder.prefetch(array, offset);
  });
}

Value AttentionTask::bias(const Sym& tile, const Sym& lane, const Sym& key) const {
  sym::Index index = with(head, (first_query + tile) / fusion.claim().tile, key);
  index.push_back(lane);
  return cast(terms.element(fusion.operands[Bias], index), dtype);
}

Value AttentionTask::dropped(Value weight, const Sym& query, const Sym& key) const {
  if (!kind.dropout) return weight;
  return weight * terms.element(fusion.operands[has_bias() ? Bias + 1 : Bias],
                                with(head, row_of(Query, query), row_of(Key, key)));
}

void AttentionTask::store(const Sym& query, const Sym& feature, Value result) const {
  terms.store_product(with(head, row_of(Query, query), feature), result);
}

Value AttentionTask::shift_for(Value peak) const {
  return select(peak == number(minus_infinity), number(0), peak);
}

Value AttentionTask::weight_of(Value shifted) const {
  return dtype == DType::Float32 ? softmax_weight(shifted)
                                 : builder.apply(kir::ScalarOp::Exp, {shifted});
}

Value AttentionTask::factor_for(Value total) const {
  const Value none = number(kind.plain_softmax ? std::numeric_limits<double>::quiet_NaN() : 0);
  return select(total == number(0), select(builder.condition(keys > 0), none, number(0)),
                number(1) / total);
}

kir::Kernel schedule_attention(const compiler::Fusion& fusion, const ir::Attention& attention,
                               const Target& target) {
  Shape counts = fusion.result.sizes();
  const Sym features = counts.back();
  const Sym queries = counts.end()[-2];
  const Shape key = fusion.operands[AttentionTask::Key].sizes();
  counts.resize(counts.size() - 2);
  const Sym heads = product(counts);
  const DType dtype = compute_type(fusion.terms[fusion.operands[AttentionTask::Query].term].dtype);
  const Sym sequences = attention.ragged ? fusion.operands.back().sizes()[0] - 1 : 1;
  const Tuning::Attention& tuning = target.tuning.attention;
  const int64_t block =
      attention.ragged ? fusion.claim().tile * (tuning.most_queries / fusion.claim().tile)
                       : queries_per_task(heads, queries, (key.back() + features) * size_of(dtype),
                                          fusion.claim().tile, target);
  counts.push_back(attention.ragged ? queries / block + sequences : sym::ceil_div(queries, block));

  kir::Builder builder(product(counts), fusion.variable_count);
  sym::Index head = sym::unflatten(builder.task(), counts);
  for (size_t i = 0; i < head.size(); ++i) head[i] = builder.named(head[i], counts[i]);
  const Sym slot = head.back();
  head.pop_back();
  AttentionTask task{
      .builder = builder,
      .fusion = fusion,
      .target = target,
      .terms = {builder, fusion},
      .kind = attention,
      .dtype = dtype,
      .queries = queries,
      .keys = key.end()[-2],
      .most_keys = key.end()[-2],
      .depth = key.back(),
      .features = features,
      .block = block,
      .head = head,
      .first_query = slot * block,
      .query_count = (queries % block).is(0) ? block : sym::min(queries - slot * block, block)};
  if (attention.ragged) enter_sequence(task, slot, sequences);
  if (attention.bounded) {
    const Sym visible = builder.variable(task.most_keys + 2);
    builder.bind(visible, task.terms.element(fusion.operands.back(), head));
    task.keys = builder.named(sym::min(visible, task.most_keys), task.most_keys + 1);
  }
  const SymBool has_work = attention.ragged ? task.query_count > 0 : true;
  builder.when(has_work && task.queries < tuning.few_queries, [&] { attend_by_row(task); });
  builder.when(has_work && task.queries >= tuning.few_queries, [&] { attend_in_tiles(task); });

  const Sym row = heads * task.most_keys * (task.depth + features);
  const Sym products = row * queries / sym::max(sequences, 1) / (attention.causal ? 2 : 1);
  return builder.finish((products + row * 2) / target.lanes, products * 2);
}

}  // namespace wick::cpu
