// Definitions over rows that are cut into consecutive segments, as a nested tensor's values are.
// `offsets` holds the first row of each segment and then the number of rows. Like the primitives,
// these can be called only in a trace. Not part of the public interface.
#pragma once

#include "wick/ir/scalar_op.h"
#include "wick/ops/types.h"

namespace wick {

/// For each row, the segment that it is in, and its position there.
Tensor segment_of_rows(const Tensor& offsets, const Sym& rows);
Tensor positions_in_segments(const Tensor& offsets, const Sym& rows);

/// [rows, ...] to [segments, ...]. An empty segment gives the combiner's neutral element.
Tensor reduce_segments(ir::ScalarOp combiner, const Tensor& x, const Tensor& offsets);

/// [rows, ...] to [segments, length, ...], and back.
Tensor pad_segments(const Tensor& x, const Tensor& offsets, const Sym& length,
                    const Scalar& padding);
Tensor unpad_segments(const Tensor& padded, const Tensor& offsets, const Sym& rows);

/// As `scaled_dot_product_attention`, with each segment of the queries on its own keys.
Tensor attend_in_segments(const Tensor& query, const Tensor& key, const Tensor& value,
                          const Tensor& query_offsets, const Tensor& key_offsets, double dropout_p,
                          bool is_causal, const std::optional<SymFloat>& scale, bool grouped);

}  // namespace wick
