// The whole layers that PyTorch's transformer modules call on their fast path.
#include "wick/ops/activations.h"
#include "wick/ops/attention.h"
#include "wick/ops/matmul.h"
#include "wick/ops/norms.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// Where a query may not look, shaped to broadcast against [batch, head, query, key].
Tensor hidden_keys(const Tensor& mask, std::optional<int64_t> kind) {
  constexpr int64_t key_padding = 1;
  const Tensor flags = cast_to(mask, DType::Bool);
  return kind == key_padding && mask.dim() == 2 ? unsqueeze(unsqueeze(flags, 1), 1) : flags;
}

const Op multi_head_attention{
    "_native_multi_head_attention(Tensor query, Tensor key, Tensor value, int embed_dim, int "
    "num_head, Tensor qkv_weight, Tensor qkv_bias, Tensor proj_weight, Tensor proj_bias, Tensor? "
    "mask=None, bool need_weights=True, bool average_attn_weights=True, int? mask_type=None) -> "
    "(Tensor, Tensor)",
    AutocastNarrow,
    [](const Tensor& query, const Tensor& key, const Tensor& value, int64_t width, int64_t heads,
       const Tensor& in_weight, const Tensor& in_bias, const Tensor& out_weight,
       const Tensor& out_bias, const OptionalTensor& mask, bool need_weights, bool average,
       std::optional<int64_t> mask_kind) {
      check_rank(query, 3, "query");
      check(heads > 0 && width % heads == 0, "cannot divide a width of {} into {} heads", width,
            heads);
      require_sizes(in_weight, {3 * width, width}, "qkv_weight");
      Tensors parts{query, key, value};
      if (is_same_view(key, query) && is_same_view(value, query)) {
        parts = chunk(linear(query, in_weight, in_bias), 3, -1);
      } else {
        for (int64_t i = 0; i < 3; ++i)
          parts[i] = linear(parts[i], narrow(in_weight, 0, i * width, width),
                            narrow(in_bias, 0, i * width, width));
      }
      for (Tensor& x : parts) x = transpose(unflatten(x, 2, {heads, -1}), 1, 2);

      const OptionalTensor visible = mask ? OptionalTensor(~hidden_keys(*mask, mask_kind)) : mask;
      Tensor attended = scaled_dot_product_attention(parts[0], parts[1], parts[2], visible);
      // Here a query that sees no key has no defined result.
      if (visible)
        attended = where(any(*visible, Ints{-1}, true), attended,
                         std::numeric_limits<double>::quiet_NaN());
      OptionalTensor weights;
      if (need_weights) {
        const Tensor scores =
            matmul(parts[0] / std::sqrt(guard_int(parts[0].size(-1))), transpose(parts[1], 2, 3));
        weights = softmax(visible ? where(*visible, scores, -infinity) : scores, -1);
        if (average) weights = mean(*weights, Ints{1});
      }
      return std::tuple{linear(flatten(transpose(attended, 1, 2), 2), out_weight, out_bias),
                        weights};
    }};

const Op encoder_layer{
    "_transformer_encoder_layer_fwd(Tensor src, int embed_dim, int num_heads, Tensor qkv_weight, "
    "Tensor qkv_bias, Tensor proj_weight, Tensor proj_bias, bool use_gelu, bool norm_first, float "
    "eps, Tensor norm_weight_1, Tensor norm_bias_1, Tensor norm_weight_2, Tensor norm_bias_2, "
    "Tensor ffn_weight_1, Tensor ffn_bias_1, Tensor ffn_weight_2, Tensor ffn_bias_2, Tensor? "
    "mask=None, int? mask_type=None) -> Tensor",
    AutocastWide | AutocastNarrow,
    [](const Tensor& input, int64_t width, int64_t heads, const Tensor& in_weight,
       const Tensor& in_bias, const Tensor& out_weight, const Tensor& out_bias, bool use_gelu,
       bool norm_first, double eps, const Tensor& scale1, const Tensor& shift1,
       const Tensor& scale2, const Tensor& shift2, const Tensor& up_weight, const Tensor& up_bias,
       const Tensor& down_weight, const Tensor& down_bias, const OptionalTensor& mask,
       std::optional<int64_t> mask_kind) {
      const auto residual = [&](const Tensor& x, const Tensor& scale, const Tensor& shift,
                                const auto& block) {
        const auto normalise = [&](const Tensor& y) {
          return layer_norm(y, {width}, scale, shift, eps);
        };
        return norm_first ? x + block(normalise(x)) : normalise(x + block(x));
      };
      const Tensor attended = residual(input, scale1, shift1, [&](const Tensor& x) {
        return std::get<0>(multi_head_attention(x, x, x, width, heads, in_weight, in_bias,
                                                out_weight, out_bias, mask, false, false,
                                                mask_kind));
      });
      return residual(attended, scale2, shift2, [&](const Tensor& x) {
        const Tensor wide = linear(x, up_weight, up_bias);
        return linear(use_gelu ? gelu(wide) : relu(wide), down_weight, down_bias);
      });
    }};

}  // namespace
}  // namespace wick
