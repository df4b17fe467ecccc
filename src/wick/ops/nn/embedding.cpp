// Rows of a table, pooled in bags or limited in length.
#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/scatter.h"
#include "wick/ops/shape/lookup.h"
#include "wick/ops/slicing.h"
#include "wick/ops/views.h"
#include "wick/sym/index.h"
#include "wick/tensor/formulas.h"

namespace wick {
namespace {

/// The pooled rows, each index's bag, each bag's size, and for maxima the rows that gave them.
using Bags = std::tuple<Tensor, Tensor, Tensor, Tensor>;

enum class Pooling : uint8_t { Sum, Mean, Max };

/// If the offsets are an `arange` that cuts all the indices into equal bags, as for a matrix of
/// them.
std::optional<Sym> common_length(const Tensor& starts, const Sym& bags, const Sym& count) {
  const std::optional<Sym> start = prim::formula_of(starts);
  if (!start || !known(bags > 1)) return std::nullopt;
  const Sym bag = sym::axes_of(starts.sizes())[0];
  const Sym length = sym::stride_along(*start, bag).value_or(0);
  const bool fits = same(*start, bag * length) && known(length > 0 && bags * length == count);
  return fits ? std::optional(length) : std::nullopt;
}

Bags pool_bags(const Tensor& table, const Tensor& indices, const Tensor& offsets, bool by_frequency,
               int64_t mode, bool /*sparse*/, const OptionalTensor& weights, bool ends_with_total,
               std::optional<int64_t> padding) {
  check_floating(table, "weight");
  check_rank(offsets, 1, "offsets");
  check(mode >= 0 && mode <= 2, "expected a mode from 0 to 2, but got {}", mode);
  const auto pooling = static_cast<Pooling>(mode);
  const Tensor ids = flatten(as_positions(indices));
  const Sym& count = ids.size(0);
  const Sym bags = offsets.size(0) - (ends_with_total ? 1 : 0);
  require(bags >= 0, "expected at least 1 offset with include_last_offset");

  Tensor rows = widen(embedding(table, ids, -1, by_frequency));
  if (weights) {
    check(pooling == Pooling::Sum, "per_sample_weights needs the mode 'sum'");
    check_dtype(*weights, table.dtype(), "per_sample_weights");
    require_sizes(*weights, indices.sizes(), "per_sample_weights");
    rows = rows * unsqueeze(flatten(*weights), 1);
  }
  const Tensor starts = as_positions(offsets);
  // An index is in the last bag that starts at or before it. One more bag takes those to ignore.
  const Tensor opened = index_add(zeros({count + 1}, DType::Int64), 0, starts, ones_like(starts));
  const Tensor owners = cumsum(narrow(opened, 0, 0, count), 0) - 1;
  Tensor targets = where(Scalar(offsets.size(0) > 0), owners, Scalar(bags));
  if (padding)
    targets = where(ids == wrap_position(*padding, table.size(0)), Scalar(bags), targets);
  const std::optional<Sym> length = padding ? std::nullopt : common_length(starts, bags, count);
  const auto pool = [&](const Tensor& values, const Scalar& if_empty, ScalarOp combiner) {
    if (length)
      return drop_dims(reduce_over(combiner, unflatten(values, 0, {bags, *length}), {1}), {1});
    const Tensor start = full(replaced(values.sizes(), 0, bags + 1), if_empty, values.dtype());
    const bool sums = combiner == ScalarOp::Add;
    const char* const extreme = combiner == ScalarOp::Max ? "amax" : "amin";
    return narrow(index_reduce(start, 0, targets, values, sums ? "sum" : extreme, sums), 0, 0,
                  bags);
  };

  const Tensor sizes =
      padding || length
          ? pool(ones_like(ids), 0, ScalarOp::Add)
          : diff(narrow(cat({starts, full({1}, count, DType::Int64)}, 0), 0, 0, bags + 1));
  Tensor pooled = pool(rows, 0, pooling == Pooling::Max ? ScalarOp::Max : ScalarOp::Add);
  if (pooling == Pooling::Mean) pooled = pooled / unsqueeze(maximum(sizes, 1), 1);
  Tensor winners = sizes;
  if (pooling == Pooling::Max) {
    const Tensor is_best = rows == index_select(constant_pad_nd(pooled, {0, 0, 0, 1}), 0, targets);
    const Tensor first =
        pool(where(is_best, positions_along(rows.sizes(), 0), Scalar(count)), count, ScalarOp::Min);
    winners = index(constant_pad_nd(ids, {0, 1}), {first});
  }
  const DType dtype = promote_types(indices.dtype(), offsets.dtype());
  return {cast_to(pooled, table.dtype()), cast_to(owners, dtype), cast_to(sizes, dtype),
          cast_to(winners, dtype)};
}

const Op<decltype(pool_bags)> embedding_bag{
    "embedding_bag.padding_idx(Tensor weight, Tensor indices, Tensor offsets, bool "
    "scale_grad_by_freq, int mode, bool sparse, Tensor? per_sample_weights, bool "
    "include_last_offset, int? padding_idx) -> (Tensor, Tensor, Tensor, Tensor)",
    Plain, pool_bags};

const Op unpadded_bag{
    "embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, "
    "int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool "
    "include_last_offset=False) -> (Tensor, Tensor, Tensor, Tensor)",
    Plain,
    [](const Tensor& table, const Tensor& indices, const Tensor& offsets, bool scaled, int64_t mode,
       bool sparse, const OptionalTensor& weights, bool ends_with_total) {
      return pool_bags(table, indices, offsets, scaled, mode, sparse, weights, ends_with_total, {});
    }};

const Op core_bag{
    {"_embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, "
     "int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool "
     "include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)",
     "_embedding_bag_forward_only(Tensor weight, Tensor indices, Tensor offsets, bool "
     "scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, "
     "bool include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)"},
    Plain,
    [](const Tensor& table, const Tensor& indices, const Tensor& offsets, bool scaled, int64_t mode,
       bool sparse, const OptionalTensor& weights, bool ends_with_total, int64_t padding) {
      return pool_bags(table, indices, offsets, scaled, mode, sparse, weights, ends_with_total,
                       padding < 0 ? std::nullopt : std::optional(padding));
    }};

// The bags' own results say nothing that their offsets do not.
const Op bag_backward{
    "_embedding_bag_backward(Tensor grad, Tensor indices, Tensor offsets, Tensor offset2bag, "
    "Tensor bag_size, Tensor maximum_indices, SymInt num_weights, bool scale_grad_by_freq, int "
    "mode, bool sparse, Tensor? per_sample_weights, int padding_idx=-1) -> Tensor",
    Plain,
    [](const Tensor& gradient, const Tensor& indices, const Tensor& offsets,
       const Tensor& /*owners*/, const Tensor& sizes, const Tensor& winners, const Sym& rows,
       bool scaled, int64_t mode, bool sparse, const OptionalTensor& weights, int64_t padding) {
      check<UnsupportedError>(!sparse, "sparse gradients are not supported");
      check_rank(gradient, 2, "grad");
      const Sym& bags = gradient.size(0);
      const Tensor blank = zeros({rows, gradient.size(1)}, gradient.dtype());
      if (mode == static_cast<int64_t>(Pooling::Max)) {
        const Tensor is_empty = unsqueeze(narrow(sizes, 0, 0, bags) == 0, 1);
        return scatter_add(blank, 0, as_positions(where(is_empty, 0, winners)),
                           where(is_empty, 0, gradient));
      }
      return autodiff::pull_back(gradient, blank, [&](const Tensor& table) {
        const bool ends_with_total = !guard(offsets.size(0) == bags);
        return std::get<0>(core_bag(table, indices, offsets, scaled, mode, false, weights,
                                    ends_with_total, padding));
      });
    }};

const Op bag_weights_backward{
    "_embedding_bag_per_sample_weights_backward(Tensor grad, Tensor weight, Tensor indices, Tensor "
    "offsets, Tensor offset2bag, int mode, int padding_idx=-1) -> Tensor",
    Plain,
    [](const Tensor& gradient, const Tensor& table, const Tensor& indices, const Tensor& offsets,
       const Tensor& /*owners*/, int64_t mode, int64_t padding) {
      return autodiff::pull_back(
          gradient, zeros_like(indices, table.dtype()), [&](const Tensor& weights) {
            const bool ends_with_total = !guard(offsets.size(0) == gradient.size(0));
            return std::get<0>(core_bag(table, indices, offsets, false, mode, false, weights,
                                        ends_with_total, padding));
          });
    }};

const Op embedding_backward{
    "embedding_dense_backward(Tensor grad_output, Tensor indices, SymInt num_weights, SymInt "
    "padding_idx, bool scale_grad_by_freq) -> Tensor",
    Plain,
    [](const Tensor& gradient, const Tensor& indices, const Sym& rows, const Sym& padding,
       bool by_frequency) {
      check_least_rank(gradient, 1, "grad_output");
      return autodiff::pull_back(
          gradient, zeros({rows, gradient.size(-1)}, gradient.dtype()),
          [&](const Tensor& table) { return embedding(table, indices, padding, by_frequency); });
    }};

const Op embedding_renorm{
    "embedding_renorm(Tensor self, Tensor indices, float max_norm, float norm_type) -> Tensor",
    KeepOrder | InPlace,
    [](const Tensor& table, const Tensor& indices, double limit, double order) {
      check_rank(table, 2, "weight");
      const Tensor ids = wrap_positions(flatten(as_positions(indices)), table.size(0));
      const Tensor rows = embedding(table, ids);
      const Tensor lengths = linalg_vector_norm(rows, order, Ints{1}, true);
      return index_put(table, {ids},
                       where(lengths > limit, rows * (limit / (lengths + 1e-7)), rows));
    }};

}  // namespace
}  // namespace wick
