#include "wick/ops/attention.h"

#include "wick/ops/activations.h"
#include "wick/ops/creation.h"
#include "wick/ops/dropout.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/shape/segments.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// Gives each query head its own copy of the key or value head that its group shares.
Tensor per_query_head(const Tensor& x, const Tensor& query) {
  const Sym& heads = query.size(-3);
  const Sym& groups = x.size(-3);
  if (known(groups == heads)) return x;
  require(groups > 0 && heads % larger(groups, 1) == 0,
          "cannot share {} heads among {} query heads", groups, heads);
  return repeat_interleave(x, heads / groups, -3);
}

Tensor additive_bias(const Tensor& mask, DType dtype) {
  if (mask.dtype() == DType::Bool) return where(mask, constant(0, dtype), -infinity);
  if (mask.dtype() != DType::Float32) check_dtype(mask, dtype, "attn_mask");
  return mask;
}

/// Whether ATen would take its fused kernel, whose result lies in memory as the query does.
bool follows_query_order(const Tensor& query, const Tensor& key, const Tensor& value,
                         const OptionalTensor& mask) {
  const int64_t rank = query.dim();
  const auto fits = [&](const Tensor& x) {
    return x.dim() == rank && x.stride(-1).is(1) && known(x.size(-1) == query.size(-1)) &&
           (rank == 3 || known(x.size(0) == query.size(0)));
  };
  return (rank == 3 || rank == 4) && fits(query) && fits(key) && fits(value) &&
         (!mask || mask->dim() == 2 || mask->dim() == rank);
}

SymFloat scale_for(const Tensor& query, const std::optional<SymFloat>& given) {
  return given.value_or(SymFloat(1.0) / sym::sqrt(SymFloat::from_int(query.size(-1))));
}

/// Whether each query sees each key, where not all do.
OptionalTensor visible_keys(const Sym& queries, const Sym& keys,
                            const prim::AttentionOptions& options) {
  if (!options.offsets) {
    if (!options.causal) return std::nullopt;
    return prim::mask({queries, keys}, [](const Index& i) { return i[1] <= i[0]; });
  }
  const auto& [query_offsets, key_offsets] = *options.offsets;
  const Tensor together =
      unsqueeze(segment_of_rows(query_offsets, queries), 1) == segment_of_rows(key_offsets, keys);
  if (!options.causal) return together;
  return together & (positions_in_segments(key_offsets, keys) <=
                     unsqueeze(positions_in_segments(query_offsets, queries), 1));
}

/// What the softmax is taken of.
Tensor scores_of(const Tensor& q, const Tensor& k, const prim::AttentionOptions& options) {
  Tensor scores = matmul(widen(q), transpose(widen(k), -2, -1)) * options.scale;
  if (options.bias) scores = scores + *options.bias;
  const OptionalTensor visible = visible_keys(q.size(-2), k.size(-2), options);
  return visible ? where(*visible, scores, -infinity) : scores;
}

/// Query, key and value, with the same batch dimensions.
TensorTriple aligned(const Tensor& query, const Tensor& key, const Tensor& value, bool grouped) {
  check_floating(query, "query");
  Tensors operands{query, key, value};
  Shape batch;
  for (Tensor& x : operands) {
    check_dtype(x, query.dtype(), "key and value");
    check_least_rank(x, grouped ? 3 : 2, "query, key and value");
    if (grouped) x = per_query_head(x, query);
    batch = broadcast_sizes(batch, without_last(x.sizes(), 2));
  }
  for (Tensor& x : operands) x = broadcast_view(x, joined(batch, last(x.sizes(), 2)));
  return {operands[0], operands[1], operands[2]};
}

Tensor attend(const Tensor& q, const Tensor& k, const Tensor& v, double dropout_p,
              prim::AttentionOptions options) {
  Tensor weights = safe_softmax(scores_of(q, k, options), -1);
  if (dropout_p != 0) {
    options.dropout = dropout(ones(weights.sizes(), weights.dtype()), dropout_p, true);
    weights = weights * *options.dropout;
  }
  return cast_to(prim::attention(q, k, v, options, matmul(weights, widen(v))), q.dtype());
}

const Op flash_attention{
    "_scaled_dot_product_flash_attention_for_cpu(Tensor query, Tensor key, Tensor value, float "
    "dropout_p=0.0, bool is_causal=False, *, Tensor? attn_mask=None, float? scale=None) -> (Tensor "
    "output, Tensor logsumexp)",
    KeepOrder,
    [](const Tensor& q, const Tensor& k, const Tensor& v, double dropout_p, bool is_causal,
       const OptionalTensor& mask, const std::optional<SymFloat>& scale) {
      check_rank(q, 4, "query");
      check(dropout_p == 0, "expected no dropout, but got {}", dropout_p);
      const Tensor y = scaled_dot_product_attention(q, k, v, mask, 0, is_causal, scale, true);
      const Tensor totals = logsumexp(
          scores_of(q, per_query_head(k, q), {scale_for(q, scale), is_causal, mask}), Ints{-1});
      return TensorPair{ordered_like(y, q),
                        prim::with_order(where(isneginf(totals), 0, totals), {0, 2, 1})};
    }};

}  // namespace

const decltype(scaled_dot_product_attention) scaled_dot_product_attention{
    "scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, "
    "float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> "
    "Tensor",
    KeepOrder | AutocastNarrow,
    [](const Tensor& query, const Tensor& key, const Tensor& value, const OptionalTensor& mask,
       double dropout_p, bool is_causal, const std::optional<SymFloat>& given_scale, bool grouped) {
      check(!mask || !is_causal, "expected attn_mask or is_causal, but got both");
      const auto [q, k, v] = aligned(query, key, value, grouped);
      OptionalTensor bias;
      if (mask)
        bias =
            expand(additive_bias(*mask, q.dtype()), replaced(q.sizes(), q.dim() - 1, k.size(-2)));
      const Tensor y = attend(q, k, v, dropout_p, {scale_for(q, given_scale), is_causal, bias});
      return dropout_p == 0 && follows_query_order(query, key, value, mask) ? ordered_like(y, q)
                                                                            : y;
    }};

Tensor attend_in_segments(const Tensor& query, const Tensor& key, const Tensor& value,
                          const Tensor& query_offsets, const Tensor& key_offsets, double dropout_p,
                          bool is_causal, const std::optional<SymFloat>& scale, bool grouped) {
  const auto [q, k, v] = aligned(query, key, value, grouped);
  const Tensor y = attend(q, k, v, dropout_p,
                          {.scale = scale_for(q, scale),
                           .causal = is_causal,
                           .offsets = {{query_offsets, key_offsets}}});
  // Rows outermost, as in the values of a nested tensor that was never transposed.
  const int64_t rows = y.dim() - 2;
  return prim::with_order(y, inserted(erased(dim_range(0, y.dim()), rows), 0, rows));
}

}  // namespace wick
