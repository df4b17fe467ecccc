#include "wick/ops/scatter.h"

#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/searching.h"
#include "wick/ops/shape/lookup.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

using Combiner = std::optional<ScalarOp>;

constexpr Traits scatters = InPlace | Disjoint;

/// `source` is a number, or a tensor at least as large as the indices.
Tensor scatter_elements(const Tensor& input, int64_t dim, const Tensor& indices,
                        const Tensor& source, Combiner combiner) {
  const Tensor x = with_a_dim(input);
  dim = wrap_dim(dim, x.dim());
  if (!source.is_number()) check_dtype(source, x.dtype(), "src");
  if (indices.numel().is(0)) return input;
  const prim::Lookup lookup = lookup_elements(x, dim, indices);
  const Shape& sizes = lookup.positions.sizes();
  Tensor updates =
      source.is_number() ? expand(single_value(source, x.dtype()), sizes) : with_a_dim(source);
  check_rank(updates, x.dim(), "src");
  for (int64_t each = 0; each < x.dim(); ++each) updates = narrow(updates, each, 0, sizes[each]);
  return view(prim::scatter(x, updates, {lookup}, same_index, combiner), input.sizes());
}

Tensor scatter_slices(const Tensor& input, int64_t dim, const Tensor& indices, const Tensor& source,
                      Combiner combiner) {
  const Tensor x = with_a_dim(input);
  const Tensor updates = with_a_dim(source);
  const prim::Lookup lookup = lookup_slices(x, dim, indices);
  check_dtype(source, x.dtype(), "source");
  require_sizes(updates, replaced(x.sizes(), lookup.dim, indices.numel()), "source");
  return view(prim::scatter(x, updates, {lookup}, same_index, combiner), input.sizes());
}

ScalarOp combiner_named(const std::string& name) {
  if (name == "sum" || name == "mean") return ScalarOp::Add;
  if (name == "prod") return ScalarOp::Mul;
  if (name == "amax") return ScalarOp::Max;
  check(name == "amin", "expected reduce 'sum', 'prod', 'mean', 'amax' or 'amin', but got '{}'",
        name);
  return ScalarOp::Min;
}

/// `scatter_reduce` or `index_reduce`, by how they place their source.
template <auto Place>
Tensor reduce_into(const Tensor& x, int64_t dim, const Tensor& indices, const Tensor& source,
                   const std::string& name, bool include_self) {
  const ScalarOp combiner = combiner_named(name);
  const Tensor start =
      include_self ? x
                   : Place(x, dim, indices, full_like(source, neutral(combiner, x.dtype())), {});
  const Tensor total = Place(start, dim, indices, source, combiner);
  if (name != "mean") return total;
  const Tensor counts = Place(full(x.sizes(), include_self, DType::Int64), dim, indices,
                              ones_like(source, DType::Int64), ScalarOp::Add);
  const Tensor divisor = maximum(counts, 1);
  return x.dtype() > DType::Int64 ? total / divisor
                                  : cast_to(floor_divide(total, divisor), x.dtype());
}

/// A copy of `x` in which the view that `part` takes holds `source`.
Tensor with_part(const Tensor& x, const Tensor& source, const auto& part) {
  const Tensor result = clone(x);
  store_result(part(result), cast_to(source, x.dtype()));
  return result;
}

const Op scatter_combining{
    {"scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor",
     "scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, *, str reduce) -> "
     "Tensor"},
    scatters,
    [](const Tensor& x, int64_t dim, const Tensor& indices, const Tensor& source,
       const std::string& name) {
      check(name == "add" || name == "multiply",
            "expected reduce 'add' or 'multiply', but got '{}'", name);
      return scatter_elements(x, dim, indices, source,
                              name == "add" ? ScalarOp::Add : ScalarOp::Mul);
    }};

const Op slice_scatter{
    "slice_scatter(Tensor self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, "
    "SymInt step=1) -> Tensor",
    KeepOrder,
    [](const Tensor& x, const Tensor& source, int64_t dim, const std::optional<Sym>& start,
       const std::optional<Sym>& end, const Sym& step) {
      return with_part(x, source, [&](const Tensor& y) { return slice(y, dim, start, end, step); });
    }};

const Op select_scatter{
    "select_scatter(Tensor self, Tensor src, int dim, SymInt index) -> Tensor", KeepOrder,
    [](const Tensor& x, const Tensor& source, int64_t dim, const Sym& position) {
      return with_part(x, source, [&](const Tensor& y) { return select(y, dim, position); });
    }};

const Op diagonal_scatter{
    "diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor",
    KeepOrder | WideIntegers,
    [](const Tensor& x, const Tensor& source, int64_t offset, int64_t dim1, int64_t dim2) {
      return with_part(x, source, [&](const Tensor& y) { return diagonal(y, offset, dim1, dim2); });
    }};

const Op segment_reduce{
    "segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, "
    "Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor",
    Plain,
    [](const Tensor& x, const std::string& name, const OptionalTensor& lengths,
       const OptionalTensor& /*indices*/, const OptionalTensor& offsets, int64_t dim,
       bool is_unchecked, const std::optional<Scalar>& initial) {
      check_floating(x);
      check(lengths.has_value() != offsets.has_value(),
            "expected exactly one of lengths and offsets");
      dim = wrap_dim(dim, x.dim());
      const Tensor bounds = offsets ? as_positions(*offsets)
                                    : constant_pad_nd(cumsum(as_positions(*lengths), -1), {1, 0});
      check_rank(bounds, dim + 1, "lengths or offsets");
      const Tensor counts = diff(bounds);
      if (lengths && !is_unchecked)
        require_all((counts >= 0) & (slice(bounds, -1, -1) == x.size(dim)),
                    "expected lengths that sum to the size of the data");
      // What lies before the first segment or after the last goes to a spare one at that end.
      const Tensor places =
          expand(positions_along({x.size(dim)}, 0), replaced(bounds.sizes(), dim, x.size(dim)));
      const Tensor segments = expand(
          append_dims(searchsorted(bounds, places, false, true), x.dim() - 1 - dim), x.sizes());
      const ScalarOp combiner = combiner_named(name == "max" || name == "min" ? "a" + name : name);
      const Tensor start = full(replaced(x.sizes(), dim, bounds.size(-1) + 1),
                                initial.value_or(neutral(combiner, x.dtype())), x.dtype());
      const Tensor totals = slice(scatter_elements(start, dim, segments, x, combiner), dim, 1, -1);
      if (name != "mean") return totals;
      return totals / append_dims(initial ? maximum(counts, 1) : counts, x.dim() - 1 - dim);
    }};

const Op put{"put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor",
             KeepOrder | scatters,
             [](const Tensor& x, const Tensor& indices, const Tensor& source, bool accumulate) {
               check_dtype(indices, DType::Int64, "index");
               check_dtype(source, x.dtype(), "source");
               const Tensor values = reshape(source, {indices.numel()});
               return ordered_like(
                   view(index_put(flatten(x), {flatten(indices)}, values, accumulate), x.sizes()),
                   x);
             }};

const Op as_strided_scatter{
    "as_strided_scatter(Tensor self, Tensor src, SymInt[] size, SymInt[] stride, SymInt? "
    "storage_offset=None) -> Tensor",
    KeepOrder | SeesStorage,
    [](const Tensor& x, const Tensor& source, const Shape& sizes, const Shape& strides,
       const std::optional<Sym>& offset) {
      // The view is of the whole storage, not only of the elements of `x`.
      const Tensor storage = clone(x.restride({x.storage()->bytes / size_of(x.dtype())}, {1}, 0));
      store_result(as_strided(storage, sizes, strides, offset.value_or(x.offset())),
                   cast_to(source, x.dtype()));
      return storage.restride(x.sizes(), x.strides(), x.offset());
    }};

}  // namespace

const ScatterOp scatter{
    {"scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
     "scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor"},
    scatters,
    [](const Tensor& x, int64_t dim, const Tensor& indices, const Tensor& source) {
      return scatter_elements(x, dim, indices, source, {});
    }};

const ScatterOp scatter_add{
    "scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor", scatters,
    [](const Tensor& x, int64_t dim, const Tensor& indices, const Tensor& source) {
      return scatter_elements(x, dim, indices, source, ScalarOp::Add);
    }};

const decltype(scatter_reduce) scatter_reduce{
    "scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, "
    "bool include_self=True) -> Tensor",
    scatters, reduce_into<scatter_elements>};

const decltype(index_reduce) index_reduce{
    "index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, bool "
    "include_self=True) -> Tensor",
    scatters, reduce_into<scatter_slices>};

const ScatterOp index_copy{
    "index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor", scatters,
    [](const Tensor& x, int64_t dim, const Tensor& indices, const Tensor& source) {
      return scatter_slices(x, dim, indices, source, {});
    }};

const ScatterOp index_fill{
    {"index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor",
     "index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor"},
    KeepOrder | scatters,
    [](const Tensor& x, int64_t dim, const Tensor& indices, const Tensor& value) {
      const Shape sizes = with_a_dim(x).sizes();
      dim = wrap_dim(dim, x.dim());
      const auto filled = [&](const Tensor& base, const Tensor& with) {
        return index_copy(
            base, dim, wrap_positions(indices, sizes[dim]),
            expand(single_value(with, base.dtype()), replaced(sizes, dim, indices.numel())));
      };
      // A slice that is named twice counts once towards the value's gradient.
      const Tensor y = autodiff::is_recording() ? where(filled(zeros_like(x, DType::Bool), true),
                                                        single_value(value, x.dtype()), x)
                                                : filled(x, value);
      return ordered_like(y, x);
    }};

const decltype(index_add) index_add{
    "index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor",
    scatters,
    [](const Tensor& x, int64_t dim, const Tensor& indices, const Tensor& source,
       const Scalar& alpha) {
      return scatter_slices(x, dim, indices, times(source, alpha), ScalarOp::Add);
    }};

const decltype(masked_scatter) masked_scatter{
    "masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor", scatters,
    [](const Tensor& x, const Tensor& mask, const Tensor& source) {
      check_dtype(mask, DType::Bool, "mask");
      check_dtype(source, x.dtype(), "source");
      const Shape sizes = broadcast_sizes(x.sizes(), mask.sizes());
      const Tensor taken = cumsum(flatten(expand(mask, sizes)), 0);
      // The counts start at 1, which leaves position 0 to the places before the first true one.
      const Tensor values = index_select(constant_pad_nd(flatten(source), {1, 0}), 0, taken);
      return where(mask, view(values, sizes), x);
    }};

}  // namespace wick
