#include "wick/ops/convolution.h"

#include <algorithm>

#include "wick/ops/joining.h"
#include "wick/ops/matmul.h"
#include "wick/ops/nn/windows.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/sym/index.h"

namespace wick {
namespace {

Tensor correlation_gradient(const Backward& b, const Windows& windows, int64_t groups);

/// [N, O, counts...] from [N, C, spatial...] and [O, C / groups, kernel...], half types in float32.
Tensor correlate(const Tensor& x, const Tensor& weight, const Windows& windows, const Shape& counts,
                 int64_t groups) {
  const Sym& outputs = weight.size(0);
  const Sym& group_inputs = weight.size(1);
  require(x.size(1) == group_inputs * groups, "expected {} input channels, but got sizes {}",
          group_inputs * groups, x.sizes());
  const Sym group_outputs = larger(outputs / groups, 1);

  // Each term's index is [n, o, position..., c, tap...].
  const int64_t c = x.dim();
  const Shape sizes = joined(joined({x.size(0), outputs}, counts), last(weight.sizes(), c - 1));
  const Tensor patches =
      prim::reindex(windows.extract(widen(x), counts, 0), sizes, [&](const Index& i) {
        const Sym group = groups == 1 ? Sym(0) : i[1] / group_outputs;
        return replaced(erased(i, c), 1, group * group_inputs + i[c]);
      });
  const Tensor taps = prim::reindex(
      widen(weight), sizes, [&](const Index& i) { return inserted(last(i, c - 1), 0, i[1]); });
  const Ints summed = dim_range(c, std::ssize(sizes));
  const Tensor definition =
      drop_dims(reduce_over(ScalarOp::Add, binary<ScalarOp::Mul>(patches, taps), summed), summed);
  const Tensor y = prim::convolution(x, weight, {windows.stride, windows.padding, windows.dilation},
                                     groups, definition);
  return with_gradient(y, {x, weight},
                       [=](const Backward& b) { return correlation_gradient(b, windows, groups); });
}

bool has_whole_strides(const Windows& windows) {
  return std::ranges::all_of(dim_range(0, windows.rank()), [&](int64_t dim) {
    return known(windows.kernel[dim] % windows.stride[dim] == 0);
  });
}

/// How many strides a transposed convolution's output of these sizes touches.
Shape places_of(const Windows& windows, const Shape& sizes) {
  Shape places;
  for (int64_t dim = 0; dim < windows.rank(); ++dim) {
    const int64_t stride = windows.stride[dim];
    places.push_back(sym::ceil_div(sizes[dim] + windows.padding[dim] % stride, stride));
  }
  return places;
}

/// Each phase of a transposed convolution's output, which is its position within a stride, has a
/// dense kernel of its own. This is the convolution for the `count` phases from `first` on, whose
/// kernels are all as long, to [N, group, phase, output, place...] with those three as one.
Tensor correlate_phases(Tensor x, const Tensor& weight, const Windows& windows, const Shape& places,
                        int64_t groups, const Index& first, const Shape& count) {
  const int64_t rank = windows.rank();
  Shape kernel;
  Shape margins;
  for (int64_t dim = 0; dim < rank; ++dim) {
    kernel.push_back(sym::ceil_div(windows.kernel[dim] - first[dim], windows.stride[dim]));
    const Sym margin =
        (kernel[dim] - 1) * windows.dilation[dim] - windows.padding[dim] / windows.stride[dim];
    margins.push_back(larger(margin, 0));
    x = slice(x, dim + 2, larger(-margin, 0));
  }
  const Sym group_inputs = weight.size(0) / groups;
  // [group, phase..., output, input, tap...]
  const Shape sizes =
      joined(joined({groups}, count), joined({weight.size(1), group_inputs}, kernel));
  const Tensor taps = prim::reindex(weight, sizes, [&](const Index& i) {
    Index source{i[0] * group_inputs + i[rank + 2], i[rank + 1]};
    for (int64_t dim = 0; dim < rank; ++dim) {
      source.push_back((kernel[dim] - 1 - i[rank + 3 + dim]) * windows.stride[dim] + first[dim] +
                       i[1 + dim]);
    }
    return source;
  });
  return correlate(x, flatten(taps, 0, rank + 1), Windows(kernel, {1}, margins, windows.dilation),
                   places, groups);
}

/// One convolution computes all the phases if the kernel is whole strides long, and else one each.
Tensor interleave_phases(const Tensor& x, const Tensor& weight, const Windows& windows,
                         const Shape& sizes, int64_t groups) {
  const int64_t rank = windows.rank();
  const Shape strides(windows.stride.begin(), windows.stride.end());
  const Shape places = places_of(windows, sizes);
  const Shape together = has_whole_strides(windows) ? strides : Shape(rank, 1);
  const Sym each = product(together);
  Tensors parts;
  for (int64_t first = 0; first < product(strides).value(); first += each.value()) {
    parts.push_back(correlate_phases(x, weight, windows, places, groups,
                                     sym::unflatten(first, strides), together));
  }
  const Sym& outputs = weight.size(1);
  const Tensor y = prim::reindex(
      prim::concat(parts, 1), joined({x.size(0), groups, outputs}, sizes), [&](const Index& i) {
        Index phase;
        Index place;
        for (int64_t dim = 0; dim < rank; ++dim) {
          const Sym position = i[3 + dim] + windows.padding[dim] % strides[dim];
          phase.push_back(position % strides[dim]);
          place.push_back(position / strides[dim]);
        }
        const Sym number = sym::flatten(phase, strides);
        const Sym block = parts.size() == 1 ? i[1] * each + number : number * groups + i[1];
        return joined({i[0], block * outputs + i[2]}, place);
      });
  return flatten(y, 1, 2);
}

/// Any other: one matrix product gives each input position's patch, and the patches are added up.
Tensor add_patches(const Tensor& x, const Tensor& weight, const Windows& windows,
                   const Shape& sizes, int64_t groups) {
  const int64_t rank = windows.rank();
  // [group, batch and position, input] times [group, input, tap and output].
  const Tensor rows =
      movedim(unflatten(widen(x), 1, {groups, weight.size(0) / groups}), {1, 2}, {0, -1});
  const Tensor columns =
      unflatten(movedim(widen(weight), {1}, {-1}), 0, {groups, weight.size(0) / groups});
  const Tensor products = matmul(flatten(rows, 1, -2), flatten(columns, 2));
  const Tensor patches =
      view(products, joined(without_last(rows.sizes(), 1), last(columns.sizes(), rank + 1)));
  return flatten(windows.overlap_add(movedim(patches, {0, -1}, {1, 2}), sizes), 1, 2);
}

/// The transpose of `correlate`, to these spatial sizes. Neither way multiplies the zeros that a
/// stride would put between the inputs.
Tensor spread(const Tensor& x, const Tensor& weight, const Windows& windows, const Shape& sizes,
              int64_t groups) {
  // Each convolution is a kernel to compile.
  constexpr int64_t most_phases = 8;
  const Sym phases = product({windows.stride.begin(), windows.stride.end()});
  bool has_phases = has_whole_strides(windows) || known(phases <= most_phases);
  for (int64_t dim = 0; dim < windows.rank(); ++dim) {
    const int64_t stride = windows.stride[dim];
    has_phases &=
        stride == 1 || (windows.dilation[dim] == 1 && known(windows.kernel[dim] >= stride));
  }
  // Windows at the margins multiply padding, which in a small and deep image costs more than to add
  // up the patches.
  constexpr int64_t products_to_add_a_patch = 256;
  const int64_t inputs = sym::estimate(product(last(x.sizes(), windows.rank())));
  const int64_t wasted = sym::estimate(product(places_of(windows, sizes))) - inputs;
  const int64_t depth = sym::estimate(weight.size(0) / groups * product(windows.kernel) / phases);
  has_phases &= wasted * depth <= inputs * products_to_add_a_patch || !x.numel().is_constant();
  return (has_phases ? interleave_phases : add_patches)(x, weight, windows, sizes, groups);
}

/// The input, with samples and channels changing places, convolved with the result's gradient.
Tensor weight_gradient(const Tensor& x, const Tensor& gradient, const Windows& windows,
                       int64_t groups) {
  const Tensor samples =
      flatten(transpose(unflatten(x, 1, {groups, x.size(1) / groups}), 0, 2), 1, 2);
  const Windows swapped(last(gradient.sizes(), windows.rank()), windows.dilation, windows.padding,
                        windows.stride);
  return transpose(correlate(samples, transpose(gradient, 0, 1), swapped, windows.kernel, groups),
                   0, 1);
}

Tensor correlation_gradient(const Backward& b, const Windows& windows, int64_t groups) {
  const Tensor gradient = cast_to(b.gradient, b[0].dtype());
  return b.which == 0 ? spread(gradient, b[1], windows, last(b[0].sizes(), windows.rank()), groups)
                      : weight_gradient(b[0], gradient, windows, groups);
}

Tensor correlate_transposed(const Tensor& x, const Tensor& weight, const Windows& windows,
                            const Shape& output_padding, int64_t groups) {
  require(x.size(1) == weight.size(0), "expected {} input channels, but got sizes {}",
          weight.size(0), x.sizes());
  Shape sizes;
  for (int64_t dim = 0; dim < windows.rank(); ++dim) {
    const Sym& extra = output_padding[dim];
    const int64_t stride = windows.stride[dim];
    require(extra >= 0 && extra < std::max(stride, windows.dilation[dim]),
            "expected output_padding from 0 to below the stride or the dilation, but got {}",
            output_padding);
    sizes.push_back((x.size(dim + 2) - 1) * stride + windows.extent(dim) -
                    2 * windows.padding[dim] + extra);
    require(x.size(dim + 2) > 0 && sizes.back() > 0, "sizes {} with padding {} leave no output",
            x.sizes(), windows.padding);
  }
  return spread(x, weight, windows, sizes, groups);
}

/// What every form shares: the checks, a missing batch dimension, the bias and the result's format.
Tensor convolve(int64_t rank, const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
                int64_t groups, const std::function<Tensor(const Tensor&, const Tensor&)>& apply) {
  check(rank >= 1 && rank <= 3, "expected 1 to 3 spatial dimensions, but got {}", rank);
  check_image(input, rank);
  check_rank(weight, rank + 2, "weight");
  check_dtype(weight, input.dtype(), "weight");
  check(groups > 0, "expected at least 1 group, but got {}", groups);
  require(weight.size(0) % groups == 0, "cannot divide a weight of sizes {} into {} groups",
          weight.sizes(), groups);
  const bool batched = input.dim() == weight.dim();
  const Tensor x = batched ? input : unsqueeze(input, 0);
  Tensor y = prim::bilinear(x, weight, apply);
  if (bias) {
    check_dtype(*bias, x.dtype(), "bias");
    require_sizes(*bias, {y.size(1)}, "bias");
    y = y + append_dims(widen(*bias), rank);
  }
  y = formatted(cast_to(y, x.dtype()), is_channels_last(x) || is_channels_last(weight));
  return batched ? y : drop_dims(y, {0});
}

Tensor padded(int64_t rank, const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
              const Ints& stride, const Shape& padding, const Ints& dilation, int64_t groups) {
  return convolve(rank, input, weight, bias, groups, [&](const Tensor& x, const Tensor& w) {
    const Windows windows(last(w.sizes(), rank), stride, padding, dilation);
    return correlate(x, w, windows, windows.counts(x), groups);
  });
}

Tensor named_padding(int64_t rank, const Tensor& input, const Tensor& weight,
                     const OptionalTensor& bias, const Ints& stride, const std::string& padding,
                     const Ints& dilation, int64_t groups) {
  if (padding == "valid") return padded(rank, input, weight, bias, stride, {0}, dilation, groups);
  check(padding == "same", "expected padding 'valid' or 'same', but got '{}'", padding);
  return convolve(rank, input, weight, bias, groups, [&](const Tensor& x, const Tensor& w) {
    Windows windows(last(w.sizes(), rank), stride, {0}, dilation);
    check(windows.stride == Ints(rank, 1), "padding 'same' needs a stride of 1, but got {}",
          to_string(stride));
    for (int64_t dim = 0; dim < rank; ++dim) windows.padding[dim] = (windows.extent(dim) - 1) / 2;
    return correlate(x, w, windows, last(x.sizes(), rank), groups);
  });
}

Tensor transposed(int64_t rank, const Tensor& input, const Tensor& weight,
                  const OptionalTensor& bias, const Ints& stride, const Shape& padding,
                  const Shape& output_padding, int64_t groups, const Ints& dilation) {
  return convolve(rank, input, weight, bias, groups, [&](const Tensor& x, const Tensor& w) {
    return correlate_transposed(x, w, Windows(last(w.sizes(), rank), stride, padding, dilation),
                                per_dimension(output_padding, rank, "output_padding"), groups);
  });
}

constexpr auto conv_schema =
    "conv#d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[#] stride=1, "
    "SymInt[#] padding=0, SymInt[#] dilation=1, SymInt groups=1) -> Tensor";

constexpr auto named_padding_schema =
    "conv#d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[#] stride=1, "
    "str padding=\"valid\", SymInt[#] dilation=1, SymInt groups=1) -> Tensor";

std::string transposed_schema(int rank) {
  return std::string("conv_transpose#d") + (rank == 1 ? "" : ".input") +
         "(Tensor input, Tensor weight, Tensor? bias=None, SymInt[#] stride=1, "
         "SymInt[#] padding=0, SymInt[#] output_padding=0, SymInt groups=1, "
         "SymInt[#] dilation=1) -> Tensor";
}

const auto conv1d_padding = ranked<1, named_padding>(named_padding_schema, AutocastNarrow);
const auto conv2d_padding = ranked<2, named_padding>(named_padding_schema, AutocastNarrow);
const auto conv3d_padding = ranked<3, named_padding>(named_padding_schema, AutocastNarrow);

const Op im2col{
    "im2col(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> "
    "Tensor",
    Plain,
    [](const Tensor& x, const Shape& kernel, const Ints& dilation, const Shape& padding,
       const Ints& stride) {
      check_image(x, 2);
      const Windows windows(per_dimension(kernel, 2, "kernel_size"), stride, padding, dilation);
      const Tensor patches = movedim(windows.extract(x, windows.counts(x), 0), {-2, -1}, {-4, -3});
      return flatten(flatten(patches, -5, -3), -2, -1);
    }};

const Op col2im{
    "col2im(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] "
    "padding, int[2] stride) -> Tensor",
    Plain,
    [](const Tensor& x, const Shape& output_size, const Shape& kernel, const Ints& dilation,
       const Shape& padding, const Ints& stride) {
      check_image(x, 1);
      const Windows windows(per_dimension(kernel, 2, "kernel_size"), stride, padding, dilation);
      const Shape sizes = per_dimension(output_size, 2, "output_size");
      const Tensor by_window = unflatten(x, -1, windows.counts(prim::full(sizes, 0, x.dtype())));
      const Tensor patches = unflatten(by_window, -3, inserted(windows.kernel, 0, -1));
      return windows.overlap_add(movedim(patches, {-4, -3}, {-2, -1}), sizes);
    }};

}  // namespace

const decltype(convolution) convolution{
    "convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, "
    "SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor",
    KeepOrder | AutocastNarrow,
    [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const Ints& stride,
       const Shape& padding, const Ints& dilation, bool is_transposed, const Shape& output_padding,
       int64_t groups) {
      check_rank(x, weight.dim(), "input");
      const int64_t rank = x.dim() - 2;
      return is_transposed ? transposed(rank, x, weight, bias, stride, padding, output_padding,
                                        groups, dilation)
                           : padded(rank, x, weight, bias, stride, padding, dilation, groups);
    }};

const ConvolutionOp conv1d = ranked<1, padded>(conv_schema, AutocastNarrow);
const ConvolutionOp conv2d = ranked<2, padded>(conv_schema, AutocastNarrow);
const ConvolutionOp conv3d = ranked<3, padded>(conv_schema, AutocastNarrow);

const TransposedConvolutionOp conv_transpose1d =
    ranked<1, transposed>(transposed_schema(1), AutocastNarrow);
const TransposedConvolutionOp conv_transpose2d =
    ranked<2, transposed>(transposed_schema(2), AutocastNarrow);
const TransposedConvolutionOp conv_transpose3d =
    ranked<3, transposed>(transposed_schema(3), AutocastNarrow);

}  // namespace wick
