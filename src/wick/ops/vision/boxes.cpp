// torchvision's operators on boxes: suppression, and pooling over regions of an image.
#include <array>

#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/searching.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/ops/sorting.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

constexpr DType i64 = DType::Int64;

const Op nms{"torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor", Plain,
             [](const Tensor& boxes, const Tensor& scores, double threshold) {
               check_floating(boxes, "dets");
               check_rank(scores, 1, "scores");
               require_sizes(boxes, {scores.size(0), 4}, "dets");
               const Tensor order = argsort(scores, 0, true);
               const Tensor corners = transpose(widen(index_select(boxes, 0, order)), 0, 1);
               const Tensor kept = prim::host(
                   {"suppress"}, {without_gradient(corners), constant(threshold, DType::Float64)},
                   {{DType::Bool, order.sizes()}})[0];
               return masked_select(order, kept);
             }};

/// The places that make up each bin along one axis. The tensors broadcast to [region, bin, tap].
struct Taps {
  Tensor positions;
  Tensor present;
  Tensor weights = 1;
};

/// The regions along one axis, as [region, 1, 1], and the bins' numbers, as [bin, 1].
struct Axis {
  Tensor start, end, bins;
  Sym count, size;
};

/// The largest of some counts, which is at least 1, as a size.
Sym most_of(const Tensor& counts) {
  const Tensor all = prim::pad(flatten(cast_to(counts, i64)), {1}, {0}, 1);
  Sym most = item(amax(all, Ints{0})).to_sym();
  require(most >= 1, "expected regions of finite sizes");
  return most;
}

class Regions {
 public:
  Regions(const Tensor& image, const Tensor& rois, double scale, const Sym& height,
          const Sym& width, bool is_position_sensitive)
      : image_(widen(image)), is_position_sensitive_(is_position_sensitive) {
    check_floating(image);
    check_rank(image, 4, "input");
    check_rank(rois, 2, "rois");
    check_floating(rois, "rois");  // Under autocast, it may be wider than the image.
    require_sizes(rois, {rois.size(0), 5}, "rois");
    require(height > 0 && width > 0, "expected bins, but got {} by {}", height, width);
    const auto column = [&](int64_t i) {
      return append_dims(select(cast_to(without_gradient(rois), image_.dtype()), 1, i), 2);
    };
    const auto axis = [&](int64_t first, const Sym& count, const Sym& size) {
      const Tensor bins = cast_to(positions_along({count, 1}, 0), image_.dtype());
      return Axis{column(first) * scale, column(first + 2) * scale, bins, count, size};
    };
    images_ = append_dims(cast_to(column(0), i64), 3);
    axes = {axis(2, height, image.size(2)), axis(1, width, image.size(3))};
    const Sym each = is_position_sensitive ? height * width : 1;
    require(image.size(1) % each == 0, "expected a multiple of {} channels, but got {}", each,
            image.size(1));
    sizes = {rois.size(0), image.size(1) / each, height, width};
  }

  /// [region, bin, tap] to [region, 1, bin, 1, tap, 1] or [region, 1, 1, bin, 1, tap].
  static Tensor along(size_t axis, const Tensor& x) {
    if (x.dim() == 0) return x;
    const Tensor all = expand(x, joined(Shape(3 - x.dim(), 1), x.sizes()));
    const auto other = static_cast<int64_t>(1 - axis);
    return unsqueeze(unsqueeze(unsqueeze(all, 1), 2 + other), 4 + other);
  }

  /// [region, channel, bin, bin, tap, tap], with `absent` where there is no tap.
  Tensor read(const std::array<Taps, 2>& taps, const Scalar& absent) const {
    std::vector<prim::Lookup> lookups{{0, images_}};
    Shape all = sizes;
    for (size_t d = 0; d < 2; ++d) {
      const Tensor inside = where(taps[d].present, cast_to(taps[d].positions, i64), 0);
      lookups.push_back({static_cast<int64_t>(d) + 2, along(d, inside)});
      all.push_back(inside.size(-1));
    }
    const Tensor values = prim::gather(image_, all, lookups,
                                       [&](const Index& i) { return Index{0, channel(i), 0, 0}; });
    return where(along(0, taps[0].present) & along(1, taps[1].present), values, absent);
  }

  Tensor weighted_sum(const std::array<Taps, 2>& taps) const {
    const Tensor weights = along(0, taps[0].weights) * along(1, taps[1].weights);
    return sum(read(taps, 0) * weights, Ints{4, 5});
  }

  /// The input's channel for each result.
  Tensor channels() const {
    return cast_to(prim::iota(sizes, [&](const Index& i) { return channel(i); }), DType::Int32);
  }

  std::array<Axis, 2> axes;
  /// Of the result.
  Shape sizes;

 private:
  Sym channel(const Index& i) const {
    return is_position_sensitive_ ? (i[1] * sizes[2] + i[2]) * sizes[3] + i[3] : i[1];
  }

  Tensor image_;
  Tensor images_;
  bool is_position_sensitive_;
};

/// The mean over a grid of bilinear samples in each bin, as two taps for each sample.
Tensor align(const Regions& regions, double offset, std::optional<double> least_length,
             int64_t ratio, double least_samples) {
  std::array<Taps, 2> taps;
  Tensor samples = 1;
  for (size_t d = 0; d < 2; ++d) {
    const Axis& axis = regions.axes[d];
    const Tensor start = axis.start - offset;
    Tensor length = (axis.end - offset) - start;
    if (least_length) length = maximum(length, *least_length);
    const Tensor bin = length / axis.count;
    const Tensor grid = ratio > 0 ? full_like(bin, ratio) : ceil(bin);
    const Tensor tap = positions_along({2 * (ratio > 0 ? Sym(ratio) : most_of(grid))}, 0);
    const Tensor sample = cast_to(floor_divide(tap, 2), bin.dtype());
    const Tensor place = start + axis.bins * bin + (sample + 0.5) * bin / grid;
    const Tensor last = constant(axis.size - 1, bin.dtype());
    const Tensor inside = minimum(maximum(place, 0), last);
    const Tensor low = floor(inside);
    const Tensor is_high = (tap & 1) == 1;
    const Tensor present = (sample < grid) & (place >= -1) & (place <= axis.size);
    const Tensor weights = where(is_high, inside - low, 1 - (inside - low));
    taps[d] = {where(is_high, minimum(low + 1, last), low), present, where(present, weights, 0)};
    samples = samples * grid;
  }
  return regions.weighted_sum(taps) / unsqueeze(maximum(samples, least_samples), 1);
}

/// Every whole position of each bin, short of `limit`. The last of a region counts if `inclusive`.
Taps whole_taps(const Axis& axis, bool inclusive, const Sym& limit) {
  const auto nearest = [](const Tensor& x) {
    return trunc(x + copysign(constant(0.5, x.dtype()), x));
  };
  const Tensor start = nearest(axis.start);
  const Tensor bin = maximum(nearest(axis.end) - start + (inclusive ? 1 : 0), 1) / axis.count;
  const auto inside = [&](const Tensor& x) {
    return clamp(x + start, Tensor(0), Tensor(Scalar(limit)));
  };
  const Tensor first = inside(floor(axis.bins * bin));
  const Tensor end = inside(ceil((axis.bins + 1) * bin));
  const Tensor positions = first + positions_along({most_of(end - first)}, 0);
  return {positions, positions < end};
}

const Op roi_align{
    "torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, "
    "SymInt pooled_width, int sampling_ratio, bool aligned) -> Tensor",
    Plain,
    [](const Tensor& x, const Tensor& rois, double scale, const Sym& height, const Sym& width,
       int64_t ratio, bool aligned) {
      const Regions regions(x, rois, scale, height, width, false);
      return cast_to(aligned ? align(regions, 0.5, {}, ratio, 1) : align(regions, 0, 1, ratio, 1),
                     x.dtype());
    }};

const Op ps_roi_align{
    "torchvision::ps_roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt "
    "pooled_height, SymInt pooled_width, int sampling_ratio) -> (Tensor, Tensor)",
    Plain,
    [](const Tensor& x, const Tensor& rois, double scale, const Sym& height, const Sym& width,
       int64_t ratio) {
      const Regions regions(x, rois, scale, height, width, true);
      return TensorPair{cast_to(align(regions, 0.5, {}, ratio, -infinity), x.dtype()),
                        regions.channels()};
    }};

const Op roi_pool{
    "torchvision::roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, "
    "SymInt pooled_width) -> (Tensor, Tensor)",
    Plain,
    [](const Tensor& x, const Tensor& rois, double scale, const Sym& height, const Sym& width) {
      const Regions regions(x, rois, scale, height, width, false);
      const auto& [down, across] = regions.axes;
      const std::array taps{whole_taps(down, true, down.size),
                            whole_taps(across, true, across.size)};
      // Only what exceeds the lowest float32 can win, so a NaN never does.
      const double lowest = -largest_finite(DType::Float32);
      const Tensor values = regions.read(taps, lowest);
      const Tensor rivals = where(values > lowest, values, lowest);
      const Tensor best = amax(without_gradient(rivals), Ints{4, 5}, true);
      const Tensor places = cast_to(Regions::along(0, taps[0].positions), i64) * across.size +
                            cast_to(Regions::along(1, taps[1].positions), i64);
      const Sym none = down.size * across.size;
      const Tensor winner =
          amin(where((values == best) & (values > lowest), places, Scalar(none)), Ints{4, 5}, true);
      const Tensor present =
          Regions::along(0, taps[0].present) & Regions::along(1, taps[1].present);
      const Tensor without_winner =
          where(any(present, Ints{4, 5}), constant(lowest, values.dtype()), 0);
      const Tensor found = drop_dims(winner, {4, 5});
      const Tensor won = sum(where(present & (places == winner), values, 0), Ints{4, 5});
      return TensorPair{cast_to(where(found < Scalar(none), won, without_winner), x.dtype()),
                        cast_to(where(found < Scalar(none), found, -1), DType::Int32)};
    }};

const Op ps_roi_pool{
    "torchvision::ps_roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt "
    "pooled_height, "
    "SymInt pooled_width) -> (Tensor, Tensor)",
    Plain,
    [](const Tensor& x, const Tensor& rois, double scale, const Sym& height, const Sym& width) {
      const Regions regions(x, rois, scale, height, width, true);
      const auto& [down, across] = regions.axes;
      const std::array taps{whole_taps(down, false, down.size - 1),
                            whole_taps(across, false, across.size - 1)};
      const Tensor area =
          sum(Regions::along(0, taps[0].present) & Regions::along(1, taps[1].present), Ints{4, 5});
      const Tensor means = sum(regions.read(taps, 0), Ints{4, 5}) / maximum(area, 1);
      return TensorPair{cast_to(means, x.dtype()), regions.channels()};
    }};

}  // namespace
}  // namespace wick
