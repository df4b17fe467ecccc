#include "wick/ops/searching.h"

#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reduce/ranking.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/scatter.h"
#include "wick/ops/slicing.h"
#include "wick/ops/sorting.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// A vector of coordinates for each dimension, from positions in row-major order.
Tensors coordinates_of(Tensor positions, const Shape& sizes) {
  Tensors coordinates(sizes.size());
  for (size_t dim = sizes.size(); dim-- > 1;) {
    const Tensor size = Scalar(larger(sizes[dim], 1));
    const Tensor outer_positions = binary<ScalarOp::Div>(positions, size);
    coordinates[dim] = positions - outer_positions * size;
    positions = outer_positions;
  }
  if (!sizes.empty()) coordinates[0] = positions;
  return coordinates;
}

Tensor coordinate_rows(const Tensor& positions, const Shape& sizes) {
  if (sizes.empty()) return zeros({positions.size(0), 0}, DType::Int64);
  return stack(coordinates_of(positions, sizes), 1);
}

enum class Repeats : uint8_t { Anywhere, Adjacent };

/// The distinct slices along a dimension, or without one the distinct elements.
TensorTriple distinct(const Tensor& input, std::optional<int64_t> dim, Repeats repeats) {
  const Tensor x = dim ? input : flatten(input);
  const Tensor slices = movedim(x, {dim.value_or(0)}, {0});
  const Sym& count = slices.size(0);
  const Sym width = count_over(slices, dim_range(1, x.dim()));
  require(width > 0, "expected no other dimension to be empty, but got sizes {}", x.sizes());
  const Tensor rows = reshape(slices, {count, width});
  const Tensor places = positions_along({count}, 0);
  Tensor order = places;
  if (repeats == Repeats::Anywhere)
    order = width.is(1) ? argsort(flatten(rows)) : lexicographic_order(sort_keys(rows));

  const Tensor sorted = index_select(rows, 0, order);
  const Tensor is_first =
      (places == 0) | any(sorted != index_select(sorted, 0, maximum(places - 1, 0)), Ints{1});
  const Tensor starts = true_positions(is_first);
  const Tensor values = index_select(slices, 0, index_select(order, 0, starts));
  const Tensor inverse = index_copy(places, 0, order, cumsum(is_first, 0) - 1);
  return {movedim(prim::with_order(values, dim_range(0, x.dim())), {0}, {dim.value_or(0)}),
          dim ? inverse : view(inverse, input.sizes()),
          diff(constant_pad_nd(starts, {0, 1}, count))};
}

TensorTriple distinct_elements(const Tensor& x, Repeats repeats, bool with_inverse,
                               bool with_counts) {
  const auto [values, inverse, counts] = distinct(x, {}, repeats);
  const Tensor nothing = zeros({0}, DType::Int64);
  return {values, with_inverse ? inverse : nothing, with_counts ? counts : nothing};
}

const Op unique_with_inverse{
    "_unique(Tensor self, bool sorted=True, bool return_inverse=False) -> (Tensor, Tensor)", Plain,
    [](const Tensor& x, bool sorted, bool with_inverse) {
      const auto [values, inverse, counts] = unique(x, sorted, with_inverse);
      return TensorPair{values, inverse};
    }};

const Op unique_dim{
    "unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool "
    "return_counts=False) -> (Tensor, Tensor, Tensor)",
    KeepOrder,
    [](const Tensor& x, int64_t dim, bool /*sorted*/, bool /*inverse*/, bool /*counts*/) {
      return distinct(x, dim, Repeats::Anywhere);
    }};

const Op unique_dim_consecutive{
    "unique_dim_consecutive(Tensor self, int dim, bool return_inverse=False, bool "
    "return_counts=False) -> (Tensor, Tensor, Tensor)",
    KeepOrder, [](const Tensor& x, int64_t dim, bool /*inverse*/, bool /*counts*/) {
      return distinct(x, dim, Repeats::Adjacent);
    }};

const Op unique_consecutive{
    "unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? "
    "dim=None) -> (Tensor, Tensor, Tensor)",
    KeepOrder,
    [](const Tensor& x, bool with_inverse, bool with_counts, std::optional<int64_t> dim) {
      if (dim && (x.dim() != 1 || *dim != 0)) return distinct(x, dim, Repeats::Adjacent);
      return distinct_elements(x, Repeats::Adjacent, with_inverse, with_counts);
    }};

const Op isin{{"isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool "
               "assume_unique=False, bool invert=False) -> Tensor",
               "isin.Tensor_Scalar(Tensor elements, Scalar test_element, *, bool "
               "assume_unique=False, bool invert=False) -> Tensor",
               "isin.Scalar_Tensor(Scalar element, Tensor test_elements, *, bool "
               "assume_unique=False, bool invert=False) -> Tensor"},
              Promote | RoundNumbers,
              [](const Tensor& x, const Tensor& members, bool /*assume_unique*/, bool invert) {
                check_not_bool(x);
                // Comparing with each of a few members fuses, and needs no sorting.
                const Tensor list = flatten(members);
                if (known(list.size(0) <= 16))
                  return any(unsqueeze(x, -1) == list, Ints{-1}) != invert;
                const Tensor sorted = std::get<0>(sort(list));
                const Tensor points = insertion_points(sorted, x, false);
                const Tensor next = index(constant_pad_nd(sorted, {0, 1}), {points});
                return ((points < list.size(0)) & (next == x)) != invert;
              }};

}  // namespace

const UnaryOp nonzero{{"nonzero(Tensor self) -> Tensor", "argwhere(Tensor self) -> Tensor"},
                      KeepOrder,
                      [](const Tensor& x) {
                        return prim::with_order(
                            coordinate_rows(true_positions(cast_to(x, DType::Bool)), x.sizes()),
                            {1, 0});
                      }};

const decltype(nonzero_numpy) nonzero_numpy{
    {"nonzero_numpy(Tensor self) -> Tensor[]", "where(Tensor condition) -> Tensor[]"},
    Plain,
    [](const Tensor& x) {
      return coordinates_of(true_positions(cast_to(x, DType::Bool)), with_a_dim(x).sizes());
    }};

const decltype(nonzero_static) nonzero_static{
    "nonzero_static(Tensor self, *, SymInt size, int fill_value=-1) -> Tensor", Plain,
    [](const Tensor& x, const Sym& size, const Scalar& filler) {
      require_valid_sizes({size});
      // The n-th element that is not zero lies where the running count first reaches n.
      const Tensor counts = cumsum(flatten(x != 0), 0);
      const Tensor positions = insertion_points(counts, positions_along({size}, 0) + 1, false);
      return where(unsqueeze(positions < x.numel(), 1), coordinate_rows(positions, x.sizes()),
                   filler);
    }};

const decltype(masked_select) masked_select{"masked_select(Tensor self, Tensor mask) -> Tensor",
                                            Disjoint, [](const Tensor& x, const Tensor& mask) {
                                              check_dtype(mask, DType::Bool, "mask");
                                              const Tensors pair = broadcast_tensors({x, mask});
                                              return index_select(flatten(pair[0]), 0,
                                                                  true_positions(pair[1]));
                                            }};

const decltype(unique) unique{
    "_unique2(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False) "
    "-> (Tensor, Tensor, Tensor)",
    Plain, [](const Tensor& x, bool /*sorted*/, bool with_inverse, bool with_counts) {
      return distinct_elements(x, Repeats::Anywhere, with_inverse, with_counts);
    }};

const decltype(searchsorted) searchsorted{
    {"searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool "
     "right=False, str? side=None, Tensor? sorter=None) -> Tensor",
     "searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool "
     "right=False, str? side=None, Tensor? sorter=None) -> Tensor"},
    Plain,
    [](const Tensor& sequence, const Tensor& values, bool narrow_result, bool right,
       const std::optional<std::string>& side, const OptionalTensor& sorter) {
      check(!side || side == "right" || (side == "left" && !right),
            "expected side 'right', or 'left' without right=True, but got '{}'", side.value_or(""));
      check_least_rank(sequence, 1, "sorted_sequence");
      if (sequence.dim() > 1) {
        check_rank(values, sequence.dim(), "input");
        require_sizes(values, replaced(sequence.sizes(), values.dim() - 1, values.size(-1)),
                      "input");
      }
      if (sorter) {
        check_dtype(*sorter, DType::Int64, "sorter");
        require_sizes(*sorter, sequence.sizes(), "sorter");
      }
      const DType dtype = result_type(Tensors{sequence, values});
      const Tensor points =
          insertion_points(cast_to(sorter ? gather(sequence, -1, *sorter) : sequence, dtype),
                           cast_to(values, dtype), right || side == "right");
      return cast_to(points, narrow_result ? DType::Int32 : DType::Int64);
    }};

const decltype(bucketize) bucketize{
    {"bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) "
     "-> Tensor",
     "bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) "
     "-> Tensor"},
    Plain,
    [](const Tensor& x, const Tensor& boundaries, bool narrow_result, bool right) {
      check_rank(boundaries, 1, "boundaries");
      return searchsorted(boundaries, x, narrow_result, right);
    }};

}  // namespace wick
