// How many elements, or how much weight, fall into each bin.
#include "wick/ops/creation.h"
#include "wick/ops/joining.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/scatter.h"
#include "wick/ops/searching.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

using Limits = std::optional<std::vector<double>>;

/// The ends of the bins along one axis: as given, or else those of the data. Ends that coincide
/// move apart by `margin` each.
TensorPair outer_edges(const Tensor& x, int64_t bins, const Limits& limits, double margin) {
  check_floating(x);
  check(bins > 0, "expected at least 1 bin, but got {}", bins);
  Tensor low = constant(0, x.dtype());
  Tensor high = constant(1, x.dtype());
  if (limits) {
    check(limits->size() == 2 && std::isfinite((*limits)[1] - (*limits)[0]) &&
              (*limits)[0] <= (*limits)[1],
          "expected a finite range from low to high, but got {}", to_string(*limits));
    low = constant((*limits)[0], x.dtype());
    high = constant((*limits)[1], x.dtype());
  } else if (!x.numel().is(0)) {
    low = amin(x);
    high = amax(x);
    require_all(isfinite(low) & isfinite(high), "expected finite elements, or a range");
  }
  const Tensor widening = cast_to(low == high, x.dtype()) * margin;
  return {low - widening, high + widening};
}

Tensor even_edges(const Tensor& x, int64_t bins, const Limits& limits) {
  const auto [low, high] = outer_edges(x, bins, limits, 0.5);
  return linspace(low, high, bins + 1, x.dtype());
}

/// `points` is [count, axes], with a vector of edges for each axis. The last bin includes its end.
Tensor tally(const Tensor& points, const Tensors& edges, const OptionalTensor& weights,
             bool density) {
  check_floating(points);
  check(std::ssize(edges) == guard_int(points.size(1)), "expected bins for {} axes, but got {}",
        points.size(1), edges.size());
  const DType dtype = points.dtype();
  Shape sizes;
  Tensor cells = zeros({points.size(0)}, DType::Int64);
  Tensor amounts = ones({points.size(0)}, DType::Float64);
  Tensor volumes = constant(1, dtype);
  if (weights) {
    check_dtype(*weights, dtype, "weight");
    amounts = cast_to(reshape(*weights, cells.sizes()), DType::Float64);
  }
  for (const Tensor& axis : edges) {
    check_rank(axis, 1, "bins");
    check_dtype(axis, dtype, "bins");
    const Sym bins = axis.size(0) - 1;
    require(bins > 0, "expected at least 2 edges, but got {}", axis.size(0));
    const Tensor x = select(points, 1, std::ssize(sizes));
    cells = cells * bins + clamp(searchsorted(axis, x, false, true) - 1, 0, Tensor(bins - 1));
    amounts = where((x >= select(axis, 0, 0)) & (x <= select(axis, 0, -1)), amounts, 0);
    volumes = unsqueeze(volumes, -1) * diff(axis);
    sizes.push_back(bins);
  }
  const Tensor totals =
      view(index_add(zeros({product(sizes)}, DType::Float64), 0, cells, amounts), sizes);
  return cast_to(density ? totals / sum(totals) / volumes : totals, dtype);
}

const Op bincount{
    "bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor", Plain,
    [](const Tensor& x, const OptionalTensor& weights, const Sym& least) {
      check_rank(x, 1, "input");
      check(is_integer(x.dtype()), "expected integers, but got {}", x.dtype());
      require(least >= 0, "expected minlength to be at least 0, but got {}", least);
      const Tensor bins = cast_to(x, DType::Int64);
      const Sym size =
          item(maximum(reduce_over(ScalarOp::Max, bins, {0}) + 1, Scalar(least))).to_sym();
      Tensor amounts = ones_like(bins);
      if (weights) {
        require_sizes(*weights, x.sizes(), "weights");
        amounts = weights->dtype() == DType::Float32 ? *weights : cast_to(*weights, DType::Float64);
      }
      return index_add(zeros({size}, amounts.dtype()), 0, bins, amounts);
    }};

const Op histogram{
    "histogram.bins_tensor(Tensor self, Tensor bins, *, Tensor? weight=None, bool density=False) "
    "-> (Tensor hist, Tensor bin_edges)",
    Plain, [](const Tensor& x, const Tensor& edges, const OptionalTensor& weights, bool density) {
      if (weights) require_sizes(*weights, x.sizes(), "weight");
      return TensorPair{tally(unsqueeze(flatten(x), 1), {edges}, weights, density), edges};
    }};

const Op even_histogram{
    "histogram.bin_ct(Tensor self, int bins=100, *, float[]? range=None, Tensor? weight=None, bool "
    "density=False) -> (Tensor hist, Tensor bin_edges)",
    Plain,
    [](const Tensor& x, int64_t bins, const Limits& limits, const OptionalTensor& weights,
       bool density) { return histogram(x, even_edges(x, bins, limits), weights, density); }};

// Unlike `histogram`, it finds a bin by arithmetic, whose rounding places the elements on an edge.
const Op histc{"histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor", Plain,
               [](const Tensor& input, int64_t bins, double min, double max) {
                 const Tensor x = flatten(input);
                 const auto [low, high] =
                     outer_edges(x, bins, min == max ? Limits() : std::vector{min, max}, 1);
                 const Tensor inside = (x >= low) & (x <= high);
                 const Tensor place = widen((x - low) * constant(bins, x.dtype()) / (high - low));
                 const Tensor cells =
                     cast_to(where(inside & (place < bins), place, bins - 1), DType::Int64);
                 const Tensor counts = index_add(zeros({bins}, DType::Int64), 0, cells,
                                                 cast_to(inside, DType::Int64));
                 return cast_to(counts, x.dtype());
               }};

using Grid = std::tuple<Tensor, Tensors>;

Tensor as_points(const Tensor& x) {
  check_least_rank(x, 2);
  return flatten(x, 0, -2);
}

const Op grid_totals{
    "_histogramdd_from_bin_tensors(Tensor self, Tensor[] bins, *, Tensor? weight=None, bool "
    "density=False) -> Tensor",
    Plain, [](const Tensor& x, const Tensors& edges, const OptionalTensor& weights, bool density) {
      return tally(as_points(x), edges, weights, density);
    }};

const Op histogramdd{
    "histogramdd.TensorList_bins(Tensor self, Tensor[] bins, float[]? range=None, Tensor? "
    "weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)",
    View,
    [](const Tensor& x, const Tensors& edges, const Limits& /*range*/,
       const OptionalTensor& weights,
       bool density) { return Grid{grid_totals(x, edges, weights, density), edges}; }};

const Op even_histogramdd{
    {"histogramdd(Tensor self, int[] bins, float[]? range=None, Tensor? weight=None, bool "
     "density=False) -> (Tensor hist, Tensor[] bin_edges)",
     "histogramdd.int_bins(Tensor self, int bins, float[]? range=None, Tensor? weight=None, bool "
     "density=False) -> (Tensor hist, Tensor[] bin_edges)"},
    Plain,
    [](const Tensor& x, const Ints& bins, const Limits& limits, const OptionalTensor& weights,
       bool density) {
      const Tensors axes = unbind(as_points(x), 1);
      check(bins.size() == 1 || bins.size() == axes.size(), "expected bins for {} axes, but got {}",
            axes.size(), bins.size());
      check(!limits || limits->size() == 2 * axes.size(), "expected a range of {} numbers",
            2 * axes.size());
      Tensors edges;
      for (int64_t i = 0; i < std::ssize(axes); ++i)
        edges.push_back(even_edges(axes[i], bins[i % bins.size()],
                                   limits ? sublist(*limits, 2 * i, 2 * i + 2) : limits));
      return histogramdd(x, edges, {}, weights, density);
    }};

}  // namespace
}  // namespace wick
