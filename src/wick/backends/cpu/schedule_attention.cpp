// Divides attention into tasks, and picks the schedule: at each call, if the sizes vary.
#include <algorithm>

#include "wick/backends/cpu/attention.h"
#include "wick/backends/cpu/schedules.h"
#include "wick/runtime/threads.h"
#include "wick/sym/bindings.h"

namespace wick::cpu {
namespace {

using kir::Value;

/// More queries share each copy of the keys and values, as long as the threads all have work.
int64_t queries_per_task(const Sym& heads, const Sym& queries, const Sym& row, int64_t tile,
                         const Target& target) {
  // Their rows and those of their results stay in the L2 cache.
  const Sym most =
      row.is_constant()
          ? sym::max(target.l2_bytes / 2 / size_of(DType::Float32) / sym::max(row, 1), tile)
          : 256;
  constexpr int64_t usual = 128;
  constexpr int64_t tasks_per_thread = 8;
  if (!queries.is_constant() || !heads.is_constant())
    return sym::ceil_div(usual, tile).value() * tile;
  const Sym blocks = sym::max(sym::ceil_div(queries, most),
                              sym::ceil_div(tasks_per_thread * num_threads(), sym::max(heads, 1)));
  return sym::max(sym::ceil_div(queries, blocks * tile), 1).value() * tile;
}

sym::Index with(sym::Index head, const Sym& row, const Sym& column) {
  head.insert(head.end(), {row, column});
  return head;
}

}  // namespace

Value AttentionTask::scale() const {
  return cast(terms.element(fusion.operands[Scale], {}), DType::Float32);
}

Value AttentionTask::element(Role role, const Sym& row, const Sym& column) const {
  return cast(terms.element(fusion.operands[role],
                            with(head, role == Query ? first_query + row : row, column)),
              DType::Float32);
}

void AttentionTask::prefetch(Role role, const Sym& row) const {
  const compiler::Operand& operand = fusion.operands[role];
  const int64_t line = cache_line / size_of(fusion.terms[operand.term].dtype);
  builder.loop(sym::ceil_div(operand.sizes().back(), line), [&](const Sym& i) {
    const auto [array, offset] = terms.address(operand, with(head, row, i * line));
    builder.prefetch(array, offset);
  });
}

Value AttentionTask::bias(const Sym& tile, const Sym& lane, const Sym& key) const {
  sym::Index index = with(head, (first_query + tile) / fusion.claim().tile, key);
  index.push_back(lane);
  return cast(terms.element(fusion.operands[Bias], index), DType::Float32);
}

void AttentionTask::store(const Sym& query, const Sym& feature, Value result) const {
  terms.store_product(with(head, first_query + query, feature), result);
}

Value AttentionTask::shift_for(Value peak) const {
  return select(peak == number(minus_infinity), number(0), peak);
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
  const int64_t block =
      queries_per_task(heads, queries, key.back() + features, fusion.claim().tile, target);
  counts.push_back(sym::ceil_div(queries, block));

  kir::Builder builder(product(counts), fusion.variable_count);
  sym::Index head = sym::unflatten(builder.task(), counts);
  for (size_t i = 0; i < head.size(); ++i) head[i] = builder.named(head[i], counts[i]);
  const Sym first_query = head.back() * block;
  head.pop_back();
  const AttentionTask task{
      .builder = builder,
      .fusion = fusion,
      .target = target,
      .terms = {builder, fusion},
      .kind = attention,
      .queries = queries,
      .keys = key.end()[-2],
      .depth = key.back(),
      .features = features,
      .block = block,
      .head = head,
      .first_query = first_query,
      .query_count = (queries % block).is(0) ? block : sym::min(queries - first_query, block)};
  builder.when(queries < few_queries, [&] { attend_by_row(task); });
  builder.when(queries >= few_queries, [&] { attend_in_tiles(task); });

  const Sym row = heads * task.keys * (task.depth + features);
  const Sym products = row * queries / (attention.causal ? 2 : 1);
  return builder.finish((products + row * 2) / target.lanes, products * 2);
}

}  // namespace wick::cpu
