// Nested tensors: a batch of tensors that differ in the size of one dimension, with no padding.
//
// One is a `Tensor` of sizes [batch, ragged, ...] that operators take like any other. Its members
// lie end to end in one tensor of values, and its offsets say where each begins.
#pragma once

#include <optional>
#include <vector>

#include "wick/tensor/tensor.h"

#pragma GCC visibility push(default)

namespace wick {

/// A copy of tensors that differ in one size. If they differ in none, the first is the ragged one.
Tensor nested(const std::vector<Tensor>& members);

/// A view in which member i is the rows of `values` from `offsets[i]` to `offsets[i + 1]`. The
/// offsets rise from 0 to the number of rows.
Tensor nested_from_offsets(const Tensor& values, const Tensor& offsets);

/// A copy in which member i is the first `lengths[i]` rows of `padded[i]`.
Tensor nested_from_padded(const Tensor& padded, const Tensor& lengths);

bool is_nested(const Tensor& x);

/// Views. The values lack the batch dimension, and their ragged one has the sum of the lengths.
Tensor values(const Tensor& nested);
Tensor offsets(const Tensor& nested);
Tensor lengths(const Tensor& nested);

/// A dense copy whose ragged dimension has this length, or else that of the longest member.
Tensor to_padded(const Tensor& nested, const Scalar& padding = 0,
                 const std::optional<Sym>& length = {});

}  // namespace wick

#pragma GCC visibility pop
