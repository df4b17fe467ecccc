#include "wick/ops/windows.h"

namespace wick {

Windows::Windows(Shape kernel, const Ints& stride, const Shape& padding, const Ints& dilation)
    : kernel(std::move(kernel)),
      stride(per_dimension(stride, rank(), "stride")),
      padding(per_dimension(padding, rank(), "padding")),
      dilation(per_dimension(dilation, rank(), "dilation")) {
  for (const Sym& size : this->kernel)
    require(size > 0, "expected a positive kernel size, but got {}", size);
  for (const int64_t step : stride) check(step > 0, "expected a positive stride, but got {}", step);
  for (const Sym& amount : padding)
    require(amount >= 0, "expected no negative padding, but got {}", amount);
  for (const int64_t step : dilation)
    check(step > 0, "expected a positive dilation, but got {}", step);
}

Shape Windows::counts(const Tensor& x, bool ceil_mode) const {
  Shape counts;
  for (int64_t dim = 0; dim < rank(); ++dim) {
    const Sym& size = x.size(dim - rank());
    const Sym travel = size + 2 * padding[dim] - extent(dim);
    // No window starts in the padding after the input.
    const Sym steps = ceil_mode ? smaller(sym::ceil_div(travel, stride[dim]),
                                          (size + padding[dim] - 1) / stride[dim])
                                : travel / stride[dim];
    require(steps >= 0, "a window of sizes {} does not fit in the sizes {} with padding {}", kernel,
            last(x.sizes(), rank()), padding);
    counts.push_back(steps + 1);
  }
  return counts;
}

Tensor Windows::extract(const Tensor& x, const Shape& counts, const Scalar& outside) const {
  const int64_t leading = x.dim() - rank();
  Shape after(leading);
  for (int64_t dim = 0; dim < rank(); ++dim) {
    const Sym reach = (counts[dim] - 1) * stride[dim] + extent(dim) - padding[dim];
    after.push_back(larger(reach - x.size(leading + dim), 0));
  }
  const Shape none(x.dim());
  const Shape before = joined(Shape(leading), padding);
  const Tensor padded =
      same(before, none) && same(after, none) ? x : prim::pad(x, before, after, outside);
  const Shape sizes = joined(joined(without_last(x.sizes(), rank()), counts), kernel);
  return prim::reindex(padded, sizes, [&](const Index& index) {
    Index source = without_last(index, rank());
    for (int64_t dim = 0; dim < rank(); ++dim) {
      source[leading + dim] =
          index[leading + dim] * stride[dim] + index[x.dim() + dim] * dilation[dim];
    }
    return source;
  });
}

void check_image(const Tensor& x, int64_t spatial_rank) {
  check(x.dim() == spatial_rank + 1 || x.dim() == spatial_rank + 2,
        "expected an input of {} or {} dimensions, but got sizes {}", spatial_rank + 1,
        spatial_rank + 2, x.sizes());
}

}  // namespace wick
