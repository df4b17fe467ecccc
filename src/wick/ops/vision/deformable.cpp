// A convolution whose taps each move by an offset: bilinear samples, and then a product.
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// `x` is [N, set, channel, H, W] and the places are [N, set, 1, tap, result]. Outside lie zeros.
Tensor sample(const Tensor& x, const Tensor& down, const Tensor& across) {
  const Shape sizes = replaced(down.sizes(), 2, x.size(2));
  Tensor total = 0;
  for (const int below : {0, 1}) {
    for (const int beside : {0, 1}) {
      const Tensor row = floor(down) + below;
      const Tensor column = floor(across) + beside;
      const Tensor inside = (row >= 0) & (row < x.size(3)) & (column >= 0) & (column < x.size(4));
      const auto lookup = [&](int64_t dim, const Tensor& place) {
        return prim::Lookup{dim, cast_to(where(inside, place, 0), DType::Int64)};
      };
      const auto share = [](const Tensor& place, int far) {
        return far == 1 ? place - floor(place) : 1 - (place - floor(place));
      };
      const Tensor values = prim::gather(x, sizes, {lookup(3, row), lookup(4, column)}, same_index);
      total = total + where(inside, values, 0) * (share(down, below) * share(across, beside));
    }
  }
  return total;
}

const Op deform_conv2d{
    "torchvision::deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor "
    "bias, SymInt stride_h, SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt "
    "dilation_w, SymInt groups, SymInt offset_groups, bool use_mask) -> Tensor",
    Plain,
    [](const Tensor& x, const Tensor& weight, const Tensor& offset, const Tensor& mask,
       const Tensor& bias, int64_t stride_h, int64_t stride_w, const Sym& pad_h, const Sym& pad_w,
       int64_t dilation_h, int64_t dilation_w, int64_t groups, int64_t sets, bool use_mask) {
      check_floating(x);
      check_rank(x, 4, "input");
      check_rank(weight, 4, "weight");
      check_floating(weight, "weight");
      check(std::min({stride_h, stride_w, dilation_h, dilation_w, groups, sets}) > 0,
            "expected positive strides, dilations and numbers of groups");
      const Sym& batch = x.size(0);
      const Sym& channels = x.size(1);
      require(channels == weight.size(1) * groups && weight.size(0) % groups == 0 &&
                  channels % sets == 0,
              "cannot convolve {} with {} in {} groups and {} groups of offsets", x.sizes(),
              weight.sizes(), groups, sets);
      const Sym height =
          (x.size(2) + 2 * pad_h - dilation_h * (weight.size(2) - 1) - 1) / stride_h + 1;
      const Sym width =
          (x.size(3) + 2 * pad_w - dilation_w * (weight.size(3) - 1) - 1) / stride_w + 1;
      const Sym taps = weight.size(2) * weight.size(3);
      require_sizes(offset, {batch, 2 * sets * taps, height, width}, "offset");

      const Shape each{batch, sets, 1, taps, height * width};
      const Tensor moves = reshape(widen(offset), inserted(each, 4, 2));
      const auto place = [&](int64_t axis) {
        const Tensor regular =
            prim::iota({weight.size(2), weight.size(3), height, width}, [&](const Index& i) {
              return axis == 0 ? i[2] * stride_h - pad_h + i[0] * dilation_h
                               : i[3] * stride_w - pad_w + i[1] * dilation_w;
            });
        return select(moves, 4, axis) + reshape(regular, last(each, 2));
      };
      Tensor patches = sample(unflatten(widen(x), 1, {sets, channels / sets}), place(0), place(1));
      if (use_mask) {
        require_sizes(mask, {batch, sets * taps, height, width}, "mask");
        patches = patches * reshape(mask, each);
      }
      const Sym depth = weight.size(1) * taps;
      const Tensor y = matmul(reshape(widen(weight), {groups, weight.size(0) / groups, depth}),
                              reshape(patches, {batch, groups, depth, height * width}));
      return cast_to(reshape(y, {batch, weight.size(0), height, width}) + append_dims(bias, 2),
                     x.dtype());
    }};

}  // namespace
}  // namespace wick
