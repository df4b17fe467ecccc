#include "wick/ops/pooling.h"

#include "wick/ops/comparison.h"
#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/matmul.h"
#include "wick/ops/nn/taps.h"
#include "wick/ops/nn/windows.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/scatter.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

void check_pooled(const Tensor& x, int64_t rank) {
  check_image(x, rank);
  for (const Sym& size : last(x.sizes(), rank)) {
    require(size > 0, "expected no empty spatial dimension, but got sizes {}", x.sizes());
  }
}

Windows pooling_windows(int64_t rank, const Tensor& x, const Ints& kernel_size, const Ints& stride,
                        const Shape& padding, const Ints& dilation) {
  check_pooled(x, rank);
  require(x.size(-1 - rank) > 0, "expected at least 1 channel, but got sizes {}", x.sizes());
  const Ints kernel = per_dimension(kernel_size, rank, "kernel_size");
  Windows windows(Shape(kernel.begin(), kernel.end()), stride.empty() ? kernel : stride, padding,
                  dilation);
  for (int64_t dim = 0; dim < rank; ++dim) {
    require(windows.padding[dim] <= kernel[dim] / 2,
            "expected padding of at most half the kernel {}, but got {}", windows.kernel, padding);
  }
  return windows;
}

/// Without the taps that lie past the input in every window. With `ceil_mode` a window may be any
/// amount larger than the input, which some models use for global pooling.
Windows cropped(Windows windows, const Tensor& x) {
  for (int64_t dim = 0; dim < windows.rank(); ++dim) {
    const Sym reach = x.size(dim - windows.rank()) + windows.padding[dim];
    const Sym taps = sym::ceil_div(reach, windows.dilation[dim]);
    Sym& kernel = windows.kernel[dim];
    if (2 * sym::estimate(taps) < sym::estimate(kernel)) kernel = sym::min(kernel, taps);
  }
  return windows;
}

/// Combines each window, which is the last `rank` dimensions. They remain with size 1.
Tensor combine(ScalarOp combiner, const Tensor& windows, int64_t rank) {
  return reduce_over(combiner, windows, dim_range(windows.dim() - rank, windows.dim()));
}

/// One value for each window, in the input's memory format.
Tensor finish(const Tensor& combined, DType dtype, const Tensor& input, int64_t rank) {
  const Tensor y = drop_dims(combined, dim_range(input.dim(), combined.dim()));
  const bool batched = input.dim() == rank + 2;
  return formatted(cast_to(y, dtype),
                   batched && is_channels_last(rank == 1 ? unsqueeze(input, 2) : input));
}

/// Zeros of these spatial sizes, with the values placed at their flattened positions.
Tensor unpool(const ScatterOp& place, const Tensor& values, const Tensor& positions,
              const Shape& sizes) {
  const int64_t rank = std::ssize(sizes);
  check_pooled(values, rank);
  check_dtype(positions, DType::Int64, "indices");
  require_sizes(positions, values.sizes(), "indices");
  const Tensor blank = zeros(joined(without_last(values.sizes(), rank), sizes), values.dtype());
  return view(place(flatten(blank, -rank), -1, flatten(positions, -rank), flatten(values, -rank)),
              blank.sizes());
}

/// The gradient of any maximum pooling, whose positions say all that its options do.
template <class... Options>
Tensor to_maxima(int64_t rank, const Tensor& gradient, const Tensor& x,
                 const Options&... /*options*/, const Tensor& positions) {
  check_pooled(x, rank);
  return finish(unpool(scatter_add, gradient, positions, last(x.sizes(), rank)), x.dtype(), x,
                rank);
}

/// The maxima, and their positions in the flattened spatial dimensions. `extract` cuts a tensor
/// into windows, with a given value outside it.
TensorPair maxima(int64_t rank, const Tensor& x, const auto& extract) {
  const Shape spatial = last(x.sizes(), rank);
  const Scalar nowhere = neutral(ScalarOp::Min, DType::Int64);
  const Tensor values = extract(widen(x), neutral(ScalarOp::Max, x.dtype()));
  const Tensor positions = extract(view(positions_along({product(spatial)}, 0), spatial), nowhere);
  const Tensor best = combine(ScalarOp::Max, values, rank);
  // The first maximum wins, but the last NaN: complemented, its position sorts before all others.
  const Tensor key = where(isnan(values), ~positions, where(values == best, positions, nowhere));
  const Tensor winner = combine(ScalarOp::Min, key, rank);
  const Tensor where_found = finish(maximum(winner, ~winner), DType::Int64, x, rank);
  return {with_gradient(
              finish(best, x.dtype(), x, rank), {x, where_found},
              [rank](const Backward& b) { return to_maxima<>(rank, b.gradient, b[0], b[1]); }),
          where_found};
}

TensorPair max_pool_with_indices(int64_t rank, const Tensor& x, const Ints& kernel,
                                 const Ints& stride, const Shape& padding, const Ints& dilation,
                                 bool ceil_mode) {
  const Windows windows = pooling_windows(rank, x, kernel, stride, padding, dilation);
  const Shape counts = windows.counts(x, ceil_mode);
  return maxima(rank, x, [&](const Tensor& source, const Scalar& outside) {
    return cropped(windows, x).extract(source, counts, outside);
  });
}

Tensor max_pool(int64_t rank, const Tensor& x, const Ints& kernel, const Ints& stride,
                const Shape& padding, const Ints& dilation, bool ceil_mode) {
  const Tensor y =
      std::get<0>(max_pool_with_indices(rank, x, kernel, stride, padding, dilation, ceil_mode));
  return rank == 1 ? contiguous(y) : y;
}

/// The product of `length(dim, position)` over the dimensions, shaped like the combined windows.
Tensor window_sizes(const Shape& counts, const std::function<Sym(int64_t, const Sym&)>& length) {
  const int64_t rank = std::ssize(counts);
  const Tensor sizes = prim::iota(counts, [&](const Index& index) {
    Sym size = 1;
    for (int64_t dim = 0; dim < rank; ++dim) size *= length(dim, index[dim]);
    return size;
  });
  return append_dims(sizes, rank);
}

/// What each window's sum is divided by.
Tensor divisors(const Windows& windows, const Tensor& x, bool ceil_mode, bool count_include_pad,
                std::optional<int64_t> divisor_override) {
  check(divisor_override != 0, "divisor_override cannot be 0");
  if (divisor_override) return *divisor_override;
  return window_sizes(windows.counts(x, ceil_mode), [&](int64_t dim, const Sym& position) {
    const Sym margin = count_include_pad ? windows.padding[dim] : 0;
    if (!ceil_mode && same(margin, windows.padding[dim])) return windows.kernel[dim];
    const Sym start = position * windows.stride[dim] - windows.padding[dim];
    return sym::min(start + windows.kernel[dim], x.size(dim - windows.rank()) + margin) -
           sym::max(start, -margin);
  });
}

Tensor avg_pool(int64_t rank, const Tensor& x, const Ints& kernel, const Ints& stride,
                const Shape& padding, bool ceil_mode, bool count_include_pad,
                std::optional<int64_t> divisor_override) {
  if (x.dtype() != DType::Int64) check_floating(x);
  const Windows windows = pooling_windows(rank, x, kernel, stride, padding, {1});
  const Tensor sums =
      combine(ScalarOp::Add, windows.extract(widen(x), windows.counts(x, ceil_mode), 0), rank);
  const Tensor divisor = divisors(windows, x, ceil_mode, count_include_pad, divisor_override);
  return finish(binary<ScalarOp::Div>(sums, cast_to(divisor, sums.dtype())), x.dtype(), x, rank);
}

const Op max_unpool2d{"max_unpool2d(Tensor self, Tensor indices, SymInt[2] output_size) -> Tensor",
                      KeepOrder | AutocastWide,
                      [](const Tensor& x, const Tensor& positions, const Shape& sizes) {
                        check(sizes.size() == 2, "expected 2 output sizes, but got {}", sizes);
                        return finish(unpool(scatter, x, positions, sizes), x.dtype(), x, 2);
                      }};

const Op max_unpool3d{
    "max_unpool3d(Tensor self, Tensor indices, SymInt[3] output_size, int[3] stride, int[3] "
    "padding) -> Tensor",
    KeepOrder | AutocastWide,
    [](const Tensor& x, const Tensor& positions, const Shape& sizes, const Ints& /*stride*/,
       const Ints& /*padding*/) {
      check(sizes.size() == 3, "expected 3 output sizes, but got {}", sizes);
      return finish(unpool(scatter, x, positions, sizes), x.dtype(), x, 3);
    }};

/// Windows that start at uneven steps, which a sample from [0, 1) sets for each channel.
TensorPair fractional_max_pool(int64_t rank, const Tensor& x, const Shape& kernel,
                               const Shape& counts, const Tensor& samples) {
  check_floating(x);
  check_pooled(x, rank);
  check(std::ssize(kernel) == rank && std::ssize(counts) == rank,
        "expected {} kernel and output sizes, but got {} and {}", rank, kernel, counts);
  check_dtype(samples, x.dtype(), "random_samples");
  check_rank(samples, 3, "random_samples");
  const int64_t leading = x.dim() - rank;
  const Tensor by_channel = leading == 1 ? select(samples, 0, 0) : narrow(samples, 0, 0, x.size(0));
  const Shape sizes = joined(joined(without_last(x.sizes(), rank), counts), kernel);
  std::vector<prim::Lookup> lookups;
  for (int64_t dim = 0; dim < rank; ++dim) {
    const Sym room = x.size(leading + dim) - kernel[dim];
    require(kernel[dim] > 0 && counts[dim] > 0 && counts[dim] - 1 <= room,
            "{} windows of sizes {} do not fit in the sizes {}", counts, kernel, x.sizes());
    // In two dimensions the first sample is for the width.
    const Tensor sample = append_dims(select(by_channel, -1, rank == 2 ? 1 - dim : dim), 2 * rank);
    const Tensor step = constant(room, x.dtype()) / larger(counts[dim] - 1, 1);
    const Tensor nth = positions_along(sizes, leading + dim);
    const Tensor start =
        cast_to((nth + sample) * step, DType::Int64) - cast_to(sample * step, DType::Int64);
    lookups.push_back({leading + dim, where(nth == counts[dim] - 1, Tensor(room), start) +
                                          positions_along(sizes, x.dim() + dim)});
  }
  const auto [values, positions] =
      maxima(rank, x, [&](const Tensor& source, const Scalar& /*outside*/) {
        return prim::gather(expand(source, x.sizes()), sizes, lookups,
                            [&](const Index& i) { return without_last(i, rank); });
      });
  return {contiguous(values), contiguous(positions)};
}

/// Windows that share each spatial dimension among a given number of outputs, as evenly as can be.
class AdaptiveWindows {
 public:
  AdaptiveWindows(int64_t rank, const Tensor& x, const Shape& counts)
      : counts_(per_dimension(counts, rank, "output_size")) {
    check_floating(x);
    check_pooled(x, rank);
    require_valid_sizes(counts_);
    sizes_ = last(x.sizes(), rank);
    for (int64_t dim = 0; dim < rank; ++dim) {
      const Sym share = sym::ceil_div(sizes_[dim], parts(dim));
      longest_.push_back(is_even(dim) ? share : smaller(share + 1, sizes_[dim]));
    }
  }

  const Shape& counts() const { return counts_; }

  Sym length(int64_t dim, const Sym& position) const {
    if (is_even(dim)) return longest_[dim];
    return sym::ceil_div((position + 1) * sizes_[dim], parts(dim)) - start(dim, position);
  }

  /// [leading..., counts..., longest...], with `outside` beside a shorter window.
  Tensor extract(const Tensor& x, const Scalar& outside) const {
    const int64_t rank = std::ssize(counts_);
    const int64_t leading = x.dim() - rank;
    const Shape grid = joined(counts_, longest_);
    Tensor windows =
        prim::reindex(x, joined(without_last(x.sizes(), rank), grid), [&](const Index& index) {
          Index source = without_last(index, rank);
          for (int64_t dim = 0; dim < rank; ++dim) {
            source[leading + dim] = first_read(dim, index[leading + dim]) + index[x.dim() + dim];
          }
          return source;
        });
    for (int64_t dim = 0; dim < rank; ++dim) {
      if (is_even(dim)) continue;
      const Tensor inside =
          prim::mask(grid, [&](const Index& i) { return has_tap(dim, i[dim], i[rank + dim]); });
      windows = where(inside, windows, outside);
    }
    return windows;
  }

  /// The sum of each window, as `combine` shapes it.
  Tensor sums(const Tensor& x) const {
    const int64_t rank = std::ssize(counts_);
    const Ints dims = dim_range(0, rank);
    if (rank == 1 || std::ranges::all_of(dims, [&](int64_t dim) { return is_even(dim); }))
      return combine(ScalarOp::Add, extract(x, 0), rank);
    // Uneven windows cost divisions and masks, which a dimension at a time are paid once.
    std::vector<Taps> filters;
    for (const int64_t dim : dims) {
      const Shape table{longest_[dim], counts_[dim]};
      filters.push_back(
          {x.dim() - rank + dim,
           prim::iota(table, [&](const Index& i) { return first_read(dim, i[1]) + i[0]; }),
           {},
           prim::mask(table, [&](const Index& i) { return has_tap(dim, i[1], i[0]); })});
    }
    return append_dims(apply_taps_plainly(x, std::move(filters)), rank);
  }

 private:
  Sym parts(int64_t dim) const { return larger(counts_[dim], 1); }
  bool is_even(int64_t dim) const { return known(sizes_[dim] % parts(dim) == 0); }
  Sym start(int64_t dim, const Sym& position) const {
    return is_even(dim) ? position * longest_[dim] : position * sizes_[dim] / parts(dim);
  }
  /// The last windows are read from further back, so that all are plain runs inside the input.
  Sym first_read(int64_t dim, const Sym& position) const {
    const Sym own = start(dim, position);
    return is_even(dim) ? own : sym::min(own, sizes_[dim] - longest_[dim]);
  }
  SymBool has_tap(int64_t dim, const Sym& position, const Sym& tap) const {
    const Sym place = first_read(dim, position) + tap - start(dim, position);
    return place >= 0 && place < length(dim, position);
  }

  Shape counts_;
  Shape sizes_;
  Shape longest_;
};

Tensor adaptive_avg_pool(int64_t rank, const Tensor& x, const Shape& output_size) {
  const AdaptiveWindows windows(rank, x, output_size);
  const Tensor sums = windows.sums(widen(x));
  const Tensor sizes = window_sizes(windows.counts(), [&](int64_t dim, const Sym& position) {
    return windows.length(dim, position);
  });
  return finish(sums / sizes, x.dtype(), x, rank);
}

TensorPair adaptive_max_pool(int64_t rank, const Tensor& x, const Shape& output_size) {
  const AdaptiveWindows windows(rank, x, output_size);
  return maxima(rank, x, [&](const Tensor& source, const Scalar& outside) {
    return windows.extract(source, outside);
  });
}

const std::string max_parameters =
    "(Tensor self, int[#] kernel_size, int[#] stride=[], int[#] padding=0, int[#] dilation=1, "
    "bool ceil_mode=False)";
const std::string max_schema = "max_pool#d" + max_parameters + " -> Tensor";
const std::string indices_schema =
    "max_pool#d_with_indices" + max_parameters + " -> (Tensor, Tensor)";

constexpr auto avg_schema =
    "avg_pool#d(Tensor self, int[#] kernel_size, int[#] stride=[], int[#] padding=0, "
    "bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor";

const std::string adaptive_avg_schema =
    "adaptive_avg_pool#d(Tensor self, SymInt[#] output_size) -> Tensor";
constexpr auto adaptive_max_schema =
    "adaptive_max_pool#d(Tensor self, int[#] output_size) -> (Tensor, Tensor)";

const auto max_pool1d_with_indices = ranked<1, max_pool_with_indices>(indices_schema);
const auto max_pool2d_with_indices = ranked<2, max_pool_with_indices>(indices_schema);
const auto max_pool3d_with_indices = ranked<3, max_pool_with_indices>(indices_schema);

const auto core_adaptive_avg_pool2d = ranked<2, adaptive_avg_pool>("_" + adaptive_avg_schema);
const auto core_adaptive_avg_pool3d = ranked<3, adaptive_avg_pool>("_" + adaptive_avg_schema);

const auto adaptive_max_pool1d = ranked<1, adaptive_max_pool>(adaptive_max_schema);
const auto adaptive_max_pool2d = ranked<2, adaptive_max_pool>(adaptive_max_schema);
const auto adaptive_max_pool3d = ranked<3, adaptive_max_pool>(adaptive_max_schema, AutocastWide);

constexpr auto fractional_schema =
    "fractional_max_pool#d(Tensor self, int[#] kernel_size, int[#] output_size, Tensor "
    "random_samples) -> (Tensor, Tensor)";
const auto fractional_max_pool2d = ranked<2, fractional_max_pool>(fractional_schema, AutocastWide);
const auto fractional_max_pool3d = ranked<3, fractional_max_pool>(fractional_schema, AutocastWide);

constexpr auto max_backward_schema =
    "max_pool#d_with_indices_backward(Tensor grad_output, Tensor self, int[#] kernel_size, int[#] "
    "stride, int[#] padding, int[#] dilation, bool ceil_mode, Tensor indices) -> Tensor";
const auto max_pool2d_backward =
    ranked<2, to_maxima<Ints, Ints, Shape, Ints, bool>>(max_backward_schema);
const auto max_pool3d_backward =
    ranked<3, to_maxima<Ints, Ints, Shape, Ints, bool>>(max_backward_schema);

constexpr auto fractional_backward_schema =
    "fractional_max_pool#d_backward(Tensor grad_output, Tensor self, int[#] kernel_size, int[#] "
    "output_size, Tensor indices) -> Tensor";
const auto fractional_max_pool2d_backward =
    ranked<2, to_maxima<Ints, Ints>>(fractional_backward_schema);
const auto fractional_max_pool3d_backward =
    ranked<3, to_maxima<Ints, Ints>>(fractional_backward_schema);

constexpr auto adaptive_backward_schema =
    "adaptive_max_pool#d_backward(Tensor grad_output, Tensor self, Tensor indices) -> Tensor";
const auto adaptive_max_pool2d_backward = ranked<2, to_maxima<>>(adaptive_backward_schema);
const auto adaptive_max_pool3d_backward = ranked<3, to_maxima<>>(adaptive_backward_schema);

}  // namespace

const MaxPoolOp max_pool1d = ranked<1, max_pool>(max_schema);
const MaxPoolOp max_pool2d = ranked<2, max_pool>(max_schema);
const MaxPoolOp max_pool3d = ranked<3, max_pool>(max_schema, AutocastWide);

const decltype(avg_pool1d) avg_pool1d{
    "avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, "
    "bool ceil_mode=False, bool count_include_pad=True) -> Tensor",
    KeepOrder,
    [](const Tensor& x, const Ints& kernel, const Ints& stride, const Shape& padding,
       bool ceil_mode, bool count_include_pad) {
      return avg_pool(1, x, kernel, stride, padding, ceil_mode, count_include_pad, {});
    }};
const AvgPoolOp avg_pool2d = ranked<2, avg_pool>(avg_schema);
const AvgPoolOp avg_pool3d = ranked<3, avg_pool>(avg_schema, AutocastWide);

const AdaptivePoolOp adaptive_avg_pool1d = ranked<1, adaptive_avg_pool>(adaptive_avg_schema);
const AdaptivePoolOp adaptive_avg_pool2d = ranked<2, adaptive_avg_pool>(adaptive_avg_schema);
const AdaptivePoolOp adaptive_avg_pool3d =
    ranked<3, adaptive_avg_pool>(adaptive_avg_schema, AutocastWide);

}  // namespace wick
