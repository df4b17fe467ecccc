// ATen's rules for sizes and strides.
#pragma once

#include <span>
#include <vector>

#include "wick/tensor/tensor.h"

namespace wick {

/// Dimensions from the outermost in memory to the innermost.
using DimOrder = std::vector<int64_t>;

Shape contiguous_strides(const Shape& sizes);
Shape dense_strides(const Shape& sizes, const DimOrder& order);

/// N, spatial dimensions, C.
DimOrder channels_last_order(int64_t rank);

/// The order that a pointwise result of these operands takes; earlier operands decide first.
DimOrder memory_order(std::span<const Tensor> operands);
DimOrder memory_order(const Tensor& tensor);

/// Whether the elements are known to lie in this order with no gap and no overlap.
bool is_dense(const Tensor& tensor, const DimOrder& order);

/// How many elements lie from the first to the last, both included; 0 for an empty tensor.
Sym span_of(const Shape& sizes, const Shape& strides);

/// How many bytes a storage needs for a view, none of whose numbers is negative.
Sym bytes_needed(DType dtype, const Shape& sizes, const Shape& strides, const Sym& offset = 0);

/// From the first element to the last, for a tensor of known sizes.
int64_t bytes_spanned(const Tensor& tensor);

/// Whether two tensors are known to be the same elements of one storage, in the same arrangement.
bool is_same_view(const Tensor& a, const Tensor& b);

Shape broadcast_sizes(const Shape& a, const Shape& b);

/// A view with more dimensions, or with dimensions of size 1 repeated.
Tensor broadcast_view(const Tensor& tensor, const Shape& sizes);

}  // namespace wick
