// The host steps behind sorting and searching. They work along the last dimension and give int64
// positions. Equal elements keep their order.
#pragma once

#include "wick/tensor/tensor.h"

namespace wick {

/// Integers that compare as the elements sort: both zeros alike, and NaN after everything else.
/// Their complements sort the other way round.
Tensor sort_keys(const Tensor& x);

/// The positions of each row's `count` least keys, from the least on.
Tensor least_positions(const Tensor& keys, const Sym& count);

/// The position of the key that has `ranks` others before it, one for each row.
Tensor position_of_rank(const Tensor& keys, const Tensor& ranks);

/// The positions of a matrix's rows in dictionary order.
Tensor lexicographic_order(const Tensor& keys);

/// How many of a sorted row's elements lie below each value, or with `right` not above it.
/// `sorted` has the dtype of `values`, and one row for all or one for each of theirs.
Tensor insertion_points(const Tensor& sorted, const Tensor& values, bool right);

/// The positions, in row-major order, of a bool tensor's true elements. Their count is a symbol.
Tensor true_positions(const Tensor& mask);

}  // namespace wick
