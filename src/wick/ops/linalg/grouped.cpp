// Products in which each group of rows has a matrix of its own, as the experts of a mixture have.
#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/matmul.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/searching.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/sym/bindings.h"
#include "wick/tensor/control_flow.h"

namespace wick {
namespace {

/// Reads each row's matrix once for that row, which is the least where rows seldom share one.
Tensor row_by_row(const Tensor& x, const Tensor& matrices, const Tensor& groups) {
  const Tensor products = unsqueeze(widen(x), 2) * widen(index_select(matrices, 0, groups));
  return cast_to(sum(products, Ints{1}), x.dtype());
}

/// Cuts each group into blocks of one height, and loops over those that there are.
Tensor block_by_block(const Tensor& x, const Tensor& matrices, const Tensor& groups,
                      const Tensor& ends) {
  const Sym& rows = x.size(0);
  const Sym& count = matrices.size(0);
  const int64_t height = sym::estimate(rows) >= 24 * sym::estimate(count) ? 32 : 16;
  const Tensor starts = constant_pad_nd(ends, {1, -1});
  const Tensor block_counts = floor_divide(ends - starts + (height - 1), height);
  const Tensor block_ends = cumsum(block_counts, 0);
  // From a row's position among the rows to its position among the blocks' rows.
  const Tensor shifts = (block_ends - block_counts) * height - starts;
  const Sym blocks = item(maximum(select(block_ends, 0, -1), 1)).to_sym();
  require(blocks >= 1, "expected offsets that do not fall");
  const Tensor owners = minimum(searchsorted(block_ends, positions_along({blocks}, 0), false, true),
                                Scalar(count - 1));
  const Tensor firsts = positions_along({blocks}, 0) * height - index_select(shifts, 0, owners);

  const Tensor results = prim::loop(blocks, {}, [&](const Sym& block, const Tensors&) {
    const Sym owner = item(select(owners, 0, block)).to_sym();
    require(owner >= 0 && owner < count, "expected offsets that do not fall");
    const Tensor members = clamp(select(firsts, 0, block) + positions_along({height}, 0), Tensor(0),
                                 Tensor(Scalar(rows - 1)));
    // As the left operand, the matrix is read where it lies, and only the rows are packed.
    const Tensor matrix = transpose(select(matrices, 0, owner), 0, 1);
    return Tensors{transpose(matmul(matrix, transpose(index_select(x, 0, members), 0, 1)), 0, 1)};
  })[0];
  const Tensor places = positions_along({rows}, 0) + index_select(shifts, 0, groups);
  return index_select(flatten(results, 0, 1), 0, minimum(places, Scalar(blocks * height - 1)));
}

/// [rows, K] with [groups, K, N]. `offsets` has the end of each group. Later rows give zeros.
Tensor multiply_row_groups(const Tensor& x, const Tensor& matrices, const Tensor& offsets) {
  check_rank(x, 2, "input");
  check_rank(matrices, 3, "weight");
  check_floating(x);
  check_dtype(matrices, x.dtype(), "weight");
  require_sizes(offsets, {matrices.size(0)}, "offs");
  require(x.size(1) == matrices.size(1), "cannot multiply {} and {}", x.sizes(), matrices.sizes());
  const Sym& rows = x.size(0);
  const Sym& count = matrices.size(0);
  require(count > 0, "expected at least one group");
  const Tensor ends = minimum(cast_to(offsets, DType::Int64), Scalar(rows));
  const Tensor found = searchsorted(ends, positions_along({rows}, 0), false, true);
  const Tensor groups = minimum(found, Scalar(count - 1));
  const Tensor y = prim::branch(
      rows <= count, [&] { return Tensors{row_by_row(x, matrices, groups)}; },
      [&] { return Tensors{block_by_block(x, matrices, groups, ends)}; })[0];
  return where(unsqueeze(found < Scalar(count), 1), y, 0);
}

const Op fallback{
    "transformers::grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor", Plain,
    [](const Tensor& x, const Tensor& matrices, const Tensor& offsets) {
      return multiply_row_groups(x, matrices, offsets);
    }};

/// [M, K] with [K, N], where the groups divide K, to [groups, M, N].
Tensor multiply_depth_groups(const Tensor& a, const Tensor& b, const Tensor& ends) {
  const Tensor k = positions_along({a.size(1)}, 0);
  const Tensor is_own =
      (k >= unsqueeze(constant_pad_nd(ends, {1, -1}), 1)) & (k < unsqueeze(ends, 1));
  return matmul(where(unsqueeze(is_own, 1), a, 0), where(unsqueeze(is_own, 2), b, 0));
}

const Op grouped_mm{
    "_grouped_mm(Tensor self, Tensor mat2, Tensor? offs=None, Tensor? bias=None, ScalarType? "
    "out_dtype=None) -> Tensor",
    Plain,
    [](const Tensor& a, const Tensor& b, const OptionalTensor& offsets, const OptionalTensor& bias,
       std::optional<DType> dtype) {
      check(!bias && dtype.value_or(a.dtype()) == a.dtype(), "expected no bias and no other dtype");
      check(offsets.has_value() == (a.dim() == 2 || b.dim() == 2),
            "expected offsets just where an operand is a matrix, but got {} and {} {} them",
            a.sizes(), b.sizes(), offsets ? "with" : "without");
      if (!offsets) return bmm(a, b);
      if (b.dim() == 3) return multiply_row_groups(a, b, *offsets);
      if (a.dim() == 2) return multiply_depth_groups(a, b, *offsets);
      return transpose(multiply_row_groups(transpose(b, 0, 1), transpose(a, 1, 2), *offsets), 0, 1);
    }};

}  // namespace
}  // namespace wick
