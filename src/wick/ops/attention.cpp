#include "wick/ops/attention.h"

#include "wick/ops/activations.h"
#include "wick/ops/dropout.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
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

/// What the softmax is taken of.
Tensor scores_of(const Tensor& q, const Tensor& k, const OptionalTensor& bias,
                 const SymFloat& scale, bool is_causal) {
  Tensor scores = matmul(widen(q), transpose(widen(k), -2, -1)) * scale;
  if (bias) scores = scores + *bias;
  const auto is_visible = [](const Index& i) { return i[1] <= i[0]; };
  return is_causal ? where(prim::mask(last(scores.sizes(), 2), is_visible), scores, -infinity)
                   : scores;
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
          scores_of(q, per_query_head(k, q), mask, scale_for(q, scale), is_causal), Ints{-1});
      return TensorPair{ordered_like(y, q),
                        prim::with_order(where(isneginf(totals), 0, totals), {0, 2, 1})};
    }};

}  // namespace

const decltype(scaled_dot_product_attention) scaled_dot_product_attention{
    "scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, "
    "float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> "
    "Tensor",
    KeepOrder,
    [](const Tensor& query, const Tensor& key, const Tensor& value, const OptionalTensor& mask,
       double dropout_p, bool is_causal, const std::optional<SymFloat>& given_scale, bool grouped) {
      const DType dtype = query.dtype();
      check_floating(query, "query");
      check(!mask || !is_causal, "expected attn_mask or is_causal, but got both");
      Tensors operands{query, key, value};
      Shape batch;
      for (Tensor& x : operands) {
        check_dtype(x, dtype, "key and value");
        check_least_rank(x, grouped ? 3 : 2, "query, key and value");
        if (grouped) x = per_query_head(x, query);
        batch = broadcast_sizes(batch, without_last(x.sizes(), 2));
      }
      for (Tensor& x : operands) x = broadcast_view(x, joined(batch, last(x.sizes(), 2)));
      const auto& [q, k, v] = std::tie(operands[0], operands[1], operands[2]);

      const SymFloat scale = scale_for(q, given_scale);
      OptionalTensor bias;
      if (mask) bias = expand(additive_bias(*mask, dtype), joined(batch, {q.size(-2), k.size(-2)}));
      const Tensor scores = scores_of(q, k, bias, scale, is_causal);
      const Tensor attended = matmul(dropout(safe_softmax(scores, -1), dropout_p, true), widen(v));
      if (dropout_p > 0) return cast_to(attended, dtype);
      const Tensor y = cast_to(prim::attention(q, k, v, bias, scale, is_causal, attended), dtype);
      return follows_query_order(query, key, value, mask) ? ordered_like(y, q) : y;
    }};

}  // namespace wick
