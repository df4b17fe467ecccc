#include "wick/ops/resampling.h"

#include <array>
#include <bit>
#include <cmath>

#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/nn/taps.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

enum class Filter : uint8_t {
  Nearest,
  NearestExact,
  Linear,
  Cubic,
  SmoothLinear,
  SmoothCubic,
  Lanczos
};

/// One dimension's change of size.
struct Axis {
  int64_t dim;
  Sym from;
  Sym to;
  /// The factor that the caller gave, if any, which `to / from` only approximates.
  std::optional<double> scale;
  /// Where ATen goes by the sizes, even if it has a factor.
  SymBool ignores_scale = false;
};

/// `a` or `b`, whichever the sizes select, without a guard.
Tensor either(const SymBool& condition, const Tensor& a, const Tensor& b) {
  if (known(condition)) return a;
  return known(!condition) ? b : where(constant(condition, DType::Bool), a, b);
}

/// The distance in the input between neighbouring outputs, rounded as ATen rounds it.
Tensor input_step(const Axis& axis, bool align_corners, DType dtype) {
  if (align_corners) return constant(axis.from - 1, dtype) / larger(axis.to - 1, 1);
  const Tensor ratio = constant(axis.from, dtype) / axis.to;
  return axis.scale ? either(axis.ignores_scale, ratio, constant(1 / *axis.scale, dtype)) : ratio;
}

/// Where each output lies in the input. Without `align_corners`, an element is the centre of its
/// cell.
Tensor input_positions(const Axis& axis, bool align_corners, DType dtype) {
  const Tensor step = input_step(axis, align_corners, dtype);
  const Tensor outputs = cast_to(positions_along({axis.to}, 0), dtype);
  // ATen's compiler fuses the subtraction, and a large position has no digits to spare.
  return align_corners ? step * outputs
                       : prim::map(ScalarOp::Fma, {step, outputs + 0.5, constant(-0.5, dtype)});
}

/// Whole-numbered positions, with the edges repeated.
Tensor inside(const Axis& axis, const Tensor& positions) {
  return clamp(cast_to(positions, DType::Int64), 0, Tensor(axis.from - 1));
}

/// How many times each element repeats, where that is a power of two and so exact in floats.
std::optional<int64_t> exact_repeats(const Axis& axis) {
  const Sym ratio = axis.to / axis.from;
  if (!ratio.is_constant() || !known(axis.from * ratio == axis.to)) return std::nullopt;
  const int64_t repeats = ratio.value();
  const bool exact = std::has_single_bit(static_cast<uint64_t>(repeats)) &&
                     (!axis.scale || axis.scale == static_cast<double>(repeats));
  return exact ? std::optional(repeats) : std::nullopt;
}

/// ATen has two kernels for the nearest element, which round positions differently and so may pick
/// different ones. The simple one works in float32. The general one, which it shares with the other
/// filters, works in the input's precision. This says whether the simple one runs.
SymBool takes_simple_kernel(const Tensor& x, const Shape& sizes) {
  if (sizes.size() == 1) return false;
  const SymBool has_channel_vectors =
      is_dense(x, channels_last_order(x.dim())) ? x.size(1) > 3 : SymBool(false);
  return sizes.size() == 2 ? has_channel_vectors || sizes[0] + sizes[1] <= 128
                           : has_channel_vectors;
}

Tensor nearest(const Tensor& x, const Axis& axis, bool from_centre, const SymBool& is_simple) {
  if (const auto repeats = exact_repeats(axis)) return repeat_interleave(x, *repeats, axis.dim);
  const Tensor outputs = cast_to(positions_along({axis.to}, 0), DType::Float32);
  const Tensor simple =
      (from_centre ? outputs + 0.5 : outputs) * input_step(axis, false, DType::Float32);
  const DType dtype = x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  const Tensor general = from_centre ? maximum(input_positions(axis, false, dtype), 0) + 0.5
                                     : cast_to(outputs, dtype) * input_step(axis, false, dtype);
  const Tensor positions =
      inside(axis, either(is_simple, simple, cast_to(general, DType::Float32)));
  const Sym slices = product(erased(x.sizes(), axis.dim));
  return index_select(x, axis.dim, shared_positions(positions, axis.from, slices));
}

/// Keys' cubic convolution kernel, within distance 1 and beyond it.
struct CubicKernel {
  Tensor inner(const Tensor& d) const { return ((a + 2) * d - (a + 3)) * d * d + 1; }
  Tensor beyond(const Tensor& d) const { return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a; }

  double a;
};

/// The weights of the elements around a position, `t` past the nearest one before it.
Tensors tap_weights(Filter filter, const Tensor& t) {
  if (filter == Filter::Linear) return {1 - t, t};
  constexpr CubicKernel kernel{-0.75};
  return {kernel.beyond(t + 1), kernel.inner(t), kernel.inner(1 - t), kernel.beyond(2 - t)};
}

/// Against aliasing, the filter widens by as much as the input shrinks. Its weights inside the
/// input sum to 1.
Taps smooth_taps(const Axis& axis, Filter filter, bool align_corners, DType dtype) {
  const int64_t reach = filter == Filter::SmoothLinear ? 1 : filter == Filter::Lanczos ? 3 : 2;
  const Tensor step =
      align_corners && axis.to.is(1) ? constant(0, dtype) : input_step(axis, align_corners, dtype);
  const Tensor width = maximum(step, 1);
  const Sym by_sizes =
      sym::ceil_div(2 * reach * axis.from, align_corners ? larger(axis.to - 1, 1) : axis.to);
  const Sym span = axis.scale && !align_corners
                       ? Sym(sym::ceil(static_cast<double>(2 * reach) / *axis.scale))
                       : by_sizes;
  const Sym count = smaller(larger(span, 2 * reach), axis.from);
  const Tensor centres = step * (cast_to(positions_along({axis.to}, 0), dtype) + 0.5);
  const Tensor taps =
      maximum(floor(centres - reach * width + 0.5), 0) + positions_along({count, 1}, 0);
  const Tensor present = (taps < floor(centres + reach * width + 0.5)) & (taps < axis.from);
  const Tensor d = abs(taps + 0.5 - centres) / width;
  constexpr CubicKernel kernel{-0.5};
  const Tensor curve = reach == 1   ? 1 - d
                       : reach == 3 ? sinc(d) * sinc(d / 3)
                                    : where(d < 1, kernel.inner(d), kernel.beyond(d));
  const Tensor weights = where(present & (d < reach), curve, 0);
  return {axis.dim, inside(axis, taps), weights / sum(weights, Ints{0}, true), present};
}

Taps taps_along(const Axis& axis, Filter filter, bool align_corners, DType dtype) {
  if (filter >= Filter::SmoothLinear) return smooth_taps(axis, filter, align_corners, dtype);
  Tensor positions = input_positions(axis, align_corners, dtype);
  if (filter == Filter::Linear) positions = maximum(positions, 0);
  const Tensor base = floor(positions);
  const Tensors each = tap_weights(filter, positions - base);
  const Tensor tap = positions_along({std::ssize(each), 1}, 0);
  Tensor weights = each[0];
  for (int64_t i = 1; i < std::ssize(each); ++i) weights = where(tap == i, each[i], weights);
  // Where floats hold the positions exactly, each half of an input's cell has the same neighbours.
  constexpr int64_t most_exact = 1 << 22;
  const bool is_exact = !align_corners && known(axis.to <= most_exact);
  const int64_t run = is_exact ? std::max<int64_t>(exact_repeats(axis).value_or(1) / 2, 1) : 1;
  const Tensor places = inside(axis, base + (filter == Filter::Linear ? tap : tap - 1));
  return {.dim = axis.dim, .positions = places, .weights = weights, .run = run};
}

/// One pass of ATen's method for bytes: weights in as many bits as fit an int16, and rounded sums.
Tensor filter_bytes(const Tensor& x, Taps taps) {
  Tensor weights = taps.weights.value_or(1);
  if (!taps.present) {
    // Taps past an edge join the one on it before they are rounded.
    const Tensor is_same = unsqueeze(taps.positions, 0) == unsqueeze(taps.positions, 1);
    const Tensor is_first =
        argmax(cast_to(is_same, DType::UInt8), 1) == positions_along(taps.positions.sizes(), 0);
    weights = where(is_first, sum(where(is_same, weights, 0), Ints{1}), 0);
  }
  constexpr int64_t most_bits = 22;
  const Tensor tried = exp2(cast_to(positions_along({most_bits}, 0) + 1, DType::Float64));
  const Tensor bits = sum(amax(weights) * tried + 0.5 < (1 << 15));
  const Tensor scaled_up = weights * exp2(cast_to(bits, DType::Float64));
  taps.weights =
      cast_to(scaled_up + copysign(constant(0.5, DType::Float64), scaled_up), DType::Int32);
  const Tensor shift = cast_to(bits, DType::Int32);
  const Tensor sums = apply_taps(cast_to(x, DType::Int32), {std::move(taps)});
  const Tensor rounded = bitwise_right_shift(sums + bitwise_left_shift(1, shift - 1), shift);
  return cast_to(clamp(rounded, 0, Tensor(255)), DType::UInt8);
}

struct Tap {
  Tensor position;
  Tensor weight;
};

/// The elements that make up the value at each position. Some may lie outside the input.
std::vector<Tap> taps_around(const Tensor& positions, Filter filter) {
  if (filter == Filter::Nearest) return {{round(positions), 1}};
  const Tensor base = floor(positions);
  int64_t offset = filter == Filter::Linear ? 0 : -1;
  std::vector<Tap> taps;
  for (const Tensor& weight : tap_weights(filter, positions - base)) {
    taps.push_back({base + offset++, weight});
  }
  return taps;
}

Tensor blend(const std::vector<Tap>& taps, const std::function<Tensor(const Tensor&)>& read) {
  OptionalTensor total;
  for (const auto& [position, weight] : taps) {
    const Tensor term = read(position) * weight;
    total = total ? *total + term : term;
  }
  return *total;
}

using Scales = std::vector<std::optional<double>>;

/// ATen's gradient may be that of a slightly different function than its result.
enum class Pass : uint8_t { Forward, Backward };

struct Resampling {
  Tensor apply(const Tensor& input, Pass pass) const {
    const bool blends = filter >= Filter::Linear;
    const SymBool is_simple = pass == Pass::Backward ? true : takes_simple_kernel(input, sizes);
    SymBool keeps_all = true;
    for (int64_t dim = 2; dim < input.dim(); ++dim)
      keeps_all = keeps_all && input.size(dim) == sizes[dim - 2];

    Tensor x = blends ? formatted(widen(input), is_channels_last(input)) : input;
    std::vector<Taps> filters;
    for (int64_t dim = input.dim() - 1; dim >= 2; --dim) {
      Axis axis{dim, x.size(dim), sizes[dim - 2]};
      const SymBool keeps = axis.from == axis.to;
      if (filter == Filter::Nearest)
        axis.ignores_scale = is_simple && (keeps || axis.to == 2 * axis.from);
      if (filter == Filter::Linear || (filter >= Filter::SmoothLinear && pass == Pass::Forward))
        axis.ignores_scale = keeps;
      if (blends && input.dtype() == DType::UInt8) axis.ignores_scale = keeps;
      if (filter == Filter::Cubic && pass == Pass::Backward) axis.ignores_scale = keeps_all;
      if (scales[dim - 2] > 0.0 && !known(axis.ignores_scale)) axis.scale = scales[dim - 2];
      if (!blends) {
        x = nearest(x, axis, filter == Filter::NearestExact, is_simple);
      } else if (input.dtype() == DType::UInt8) {
        if (!known(keeps))
          x = filter_bytes(x, taps_along(axis, filter, align_corners, DType::Float64));
      } else if (filter == Filter::Cubic || axis.scale || !known(keeps)) {
        filters.push_back(taps_along(axis, filter, align_corners, x.dtype()));
      }
    }
    if (blends)
      x = (pass == Pass::Forward ? apply_taps : apply_taps_plainly)(x, std::move(filters));
    return cast_to(x, input.dtype());
  }

  Filter filter;
  Shape sizes;
  Scales scales;
  bool align_corners;
};

Tensor resize(Filter filter, const Tensor& input, const Shape& sizes, const Scales& scales,
              bool align_corners) {
  const int64_t rank = std::ssize(scales);
  check_rank(input, rank + 2, "input");
  check(std::ssize(sizes) == rank, "expected {} output sizes, but got {}", rank, sizes);
  if (input.dtype() != DType::UInt8 || (filter >= Filter::Linear && rank != 2))
    check_floating(input);
  for (int64_t i = 0; i < rank; ++i) {
    require(input.size(i + 2) > 0 && sizes[i] > 0, "cannot resize the sizes {} to {}",
            input.sizes(), sizes);
  }
  const Resampling resampling{filter, sizes, scales, align_corners};
  const Tensor y = with_gradient(
      resampling.apply(input, Pass::Forward), {input}, [resampling](const Backward& b) {
        return autodiff::pull_back(
            b.gradient, b[0], [&](const Tensor& x) { return resampling.apply(x, Pass::Backward); });
      });
  return formatted(y, is_channels_last(input));
}

Sym scaled_size(const Sym& size, double factor) {
  if (factor == std::trunc(factor)) return size * Scalar(factor).to_sym();
  return sym::trunc(SymFloat::from_int(size) * factor);
}

template <Filter Kind>
Tensor resize_to_either(int64_t rank, const Tensor& x, const std::optional<Shape>& sizes,
                        bool align_corners, const ScaleFactors& factors) {
  check(sizes.has_value() != factors.has_value(),
        "expected exactly one of output_size and scale_factors");
  if (sizes) return resize(Kind, x, *sizes, Scales(rank), align_corners);
  check_rank(x, rank + 2, "input");
  check(std::ssize(*factors) == rank, "expected {} scale factors, but got {}", rank,
        to_string(*factors));
  Shape scaled;
  for (int64_t i = 0; i < rank; ++i) scaled.push_back(scaled_size(x.size(i + 2), (*factors)[i]));
  return resize(Kind, x, scaled, Scales(factors->begin(), factors->end()), align_corners);
}

template <Filter Kind>
Tensor nearest_to_either(int64_t rank, const Tensor& x, const std::optional<Shape>& sizes,
                         const ScaleFactors& factors) {
  return resize_to_either<Kind>(rank, x, sizes, false, factors);
}

/// Registers the overload with the sizes and an optional scale for each dimension, and returns the
/// `vec` overload. `Scale` holds one parameter's type for each dimension.
template <Filter Kind, class... Scale>
auto family(const std::string& name) {
  constexpr int rank = sizeof...(Scale);
  constexpr bool blends = Kind >= Filter::Linear;
  const std::string corners = blends ? "bool align_corners, " : "";
  const std::string plain = fmt::format("{}(Tensor self, SymInt[{}] output_size, {}{}) -> Tensor",
                                        name, rank, corners, scale_parameters(rank));
  const std::string vec =
      fmt::format("{}.vec(Tensor input, SymInt[]? output_size, {}float[]? scale_factors) -> Tensor",
                  name, corners);
  if constexpr (blends) {
    const Op overload{
        {plain}, KeepOrder, [](const Tensor& x, const Shape& sizes, bool align, Scale... scales) {
          return resize(Kind, x, sizes, {scales...}, align);
        }};
    return ranked<rank, resize_to_either<Kind>>(vec);
  } else {
    const Op overload{{plain}, KeepOrder, [](const Tensor& x, const Shape& sizes, Scale... scales) {
                        return resize(Kind, x, sizes, {scales...}, false);
                      }};
    return ranked<rank, nearest_to_either<Kind>>(vec);
  }
}

enum class Outside : uint8_t { Zeros, Border, Reflection };

/// Reads an input at the points of a grid, one spatial dimension after another.
struct GridSampler {
  /// Moves positions along a dimension into the input, unless zeros lie outside it.
  Tensor fold(const Tensor& positions, const Sym& size) const {
    if (outside == Outside::Zeros) return positions;
    if (outside == Outside::Border) return clamp(positions, 0, Tensor(size - 1));
    const double edge = align_corners ? 0 : -0.5;
    const Sym span = larger(align_corners ? size - 1 : size, 1);
    const Tensor phase = fmod(abs(positions - edge), Tensor(2 * span));
    return clamp(minimum(phase, 2 * span - phase) + edge, 0, Tensor(size - 1));
  }

  /// `chosen` is the position in the spatial dimensions before `dim`, flattened.
  Tensor sample(int64_t dim = 2, const OptionalTensor& chosen = {}) const {
    if (chosen && dim == x.dim()) {
      const Tensor planes = flatten(x, 2);
      return prim::gather(planes, inserted(without_last(grid.sizes(), 1), 1, x.size(1)),
                          {{2, shared_positions(*chosen, planes.size(2), x.size(1))}},
                          [](const Index& i) { return sublist(i, 0, 3); });
    }
    const Sym& size = x.size(dim);
    const Tensor unit = unsqueeze(select(grid, -1, x.dim() - 1 - dim), 1) + 1;
    const Tensor point = align_corners ? unit / 2 * (size - 1) : (unit * size - 1) / 2;
    // The cubic filter folds each of its taps, and the others fold the point itself.
    const bool is_cubic = filter == Filter::Cubic;
    return blend(taps_around(is_cubic ? point : fold(point, size), filter), [&](const Tensor& tap) {
      const Tensor position = is_cubic ? fold(tap, size) : tap;
      const Tensor inside = (position >= 0) & (position < size);
      const Tensor own = cast_to(where(inside, position, 0), DType::Int64);
      return where(inside, sample(dim + 1, chosen ? *chosen * size + own : own), 0);
    });
  }

  Tensor x;
  Tensor grid;
  Filter filter;
  Outside outside;
  bool align_corners;
};

std::string grid_schema(std::string_view suffix) {
  return fmt::format(
      "grid_sampler{}(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, "
      "bool align_corners) -> Tensor",
      suffix);
}

using Scale = std::optional<double>;

const NearestOp exact1d = family<Filter::NearestExact, Scale>("_upsample_nearest_exact1d");
const NearestOp exact2d = family<Filter::NearestExact, Scale, Scale>("_upsample_nearest_exact2d");
const NearestOp exact3d =
    family<Filter::NearestExact, Scale, Scale, Scale>("_upsample_nearest_exact3d");

const InterpolationOp smooth_bilinear =
    family<Filter::SmoothLinear, Scale, Scale>("_upsample_bilinear2d_aa");
const InterpolationOp smooth_bicubic =
    family<Filter::SmoothCubic, Scale, Scale>("_upsample_bicubic2d_aa");
const InterpolationOp lanczos = family<Filter::Lanczos, Scale, Scale>("_upsample_lanczos2d_aa");

const Op affine_grid{
    "affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor",
    Promote | AutocastWide | AutocastNarrow,
    [](const Tensor& theta, const Shape& sizes, bool align_corners) {
      check_floating(theta, "theta");
      check(sizes.size() == 4 || sizes.size() == 5, "expected 4 or 5 sizes, but got {}", sizes);
      const int64_t rank = std::ssize(sizes) - 2;
      require_sizes(theta, {sizes[0], rank, rank + 1}, "theta");
      const Shape spatial = joined(last(sizes, rank), {1});
      const Tensor columns =
          view(theta, joined(joined({sizes[0]}, Shape(rank, 1)), {rank, rank + 1}));
      Tensor grid = select(columns, -1, rank);
      for (int64_t dim = 0; dim < rank; ++dim) {
        const Sym& size = spatial[dim];
        const Tensor doubled = cast_to(2 * positions_along(spatial, dim) + 1 - size, theta.dtype());
        grid = grid + doubled / larger(align_corners ? size - 1 : size, 1) *
                          select(columns, -1, rank - 1 - dim);
      }
      return grid;
    }};

}  // namespace

const NearestOp upsample_nearest1d = family<Filter::Nearest, Scale>("upsample_nearest1d");
const NearestOp upsample_nearest2d = family<Filter::Nearest, Scale, Scale>("upsample_nearest2d");
const NearestOp upsample_nearest3d =
    family<Filter::Nearest, Scale, Scale, Scale>("upsample_nearest3d");

const InterpolationOp upsample_linear1d = family<Filter::Linear, Scale>("upsample_linear1d");
const InterpolationOp upsample_bilinear2d =
    family<Filter::Linear, Scale, Scale>("upsample_bilinear2d");
const InterpolationOp upsample_trilinear3d =
    family<Filter::Linear, Scale, Scale, Scale>("upsample_trilinear3d");
const InterpolationOp upsample_bicubic2d =
    family<Filter::Cubic, Scale, Scale>("upsample_bicubic2d");

const decltype(grid_sampler) grid_sampler{
    {grid_schema(""), grid_schema("_2d"), grid_schema("_3d")},
    Promote | AutocastWide,
    [](const Tensor& x, const Tensor& grid, int64_t interpolation, int64_t padding,
       bool align_corners) {
      check_floating(x);
      if (x.dim() != 5) check_rank(x, 4, "input");
      check_rank(grid, x.dim(), "grid");
      require_sizes(grid, replaced(replaced(grid.sizes(), 0, x.size(0)), x.dim() - 1, x.dim() - 2),
                    "grid");
      require(product(last(x.sizes(), x.dim() - 2)) > 0, "cannot sample the sizes {}", x.sizes());
      check(std::min(interpolation, padding) >= 0 && std::max(interpolation, padding) <= 2,
            "expected modes from 0 to 2, but got {} and {}", interpolation, padding);
      constexpr std::array filters{Filter::Linear, Filter::Nearest, Filter::Cubic};
      return GridSampler{x, grid, filters[interpolation], static_cast<Outside>(padding),
                         align_corners}
          .sample();
    }};

}  // namespace wick
