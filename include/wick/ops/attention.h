// Attention.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// A query whose keys are all masked gives zeros.
extern const Op<Tensor(const Tensor& query, const Tensor& key, const Tensor& value,
                       const OptionalTensor& attn_mask, double dropout_p, bool is_causal,
                       const std::optional<SymFloat>& scale, bool enable_gqa)>
    scaled_dot_product_attention;

}  // namespace wick

#pragma GCC visibility pop
