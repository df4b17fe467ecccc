#include "wick/ops/nn/windows.h"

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
  const Tensor patches = prim::reindex(padded, sizes, [&](const Index& index) {
    Index source = without_last(index, rank());
    for (int64_t dim = 0; dim < rank(); ++dim) {
      source[leading + dim] =
          index[leading + dim] * stride[dim] + index[x.dim() + dim] * dilation[dim];
    }
    return source;
  });
  return with_gradient(patches, {x}, [*this](const Backward& b) {
    return overlap_add(b.gradient, last(b[0].sizes(), rank()));
  });
}

// Each output gathers its own few terms, so that the sums need no scatter and can fuse.
Tensor Windows::overlap_add(const Tensor& patches, const Shape& sizes) const {
  const int64_t leading = patches.dim() - 2 * rank();
  const int64_t first_term = leading + rank();
  // Without dilation, the taps that reach one position lie a stride apart.
  const auto tap_step = [&](int64_t dim) { return dilation[dim] == 1 ? stride[dim] : 1; };
  Shape domain = joined(sublist(patches.sizes(), 0, leading), sizes);
  for (int64_t dim = 0; dim < rank(); ++dim)
    domain.push_back(sym::ceil_div(kernel[dim], tap_step(dim)));

  struct Term {
    Sym window;
    Sym tap;
    SymBool exists;
  };
  const auto term = [&](const Index& i, int64_t dim) {
    const Sym position = i[leading + dim] + padding[dim];
    const Sym& nth = i[first_term + dim];
    const Sym tap = position % tap_step(dim) + nth * tap_step(dim);
    const Sym start = dilation[dim] == 1 ? (position / stride[dim] - nth) * stride[dim]
                                         : position - tap * dilation[dim];
    const Sym window = start / stride[dim];
    const Sym& count = patches.size(leading + dim);
    return Term{sym::max(sym::min(window, count - 1), 0), sym::min(tap, kernel[dim] - 1),
                start % stride[dim] == 0 && window >= 0 && window < count && tap < kernel[dim]};
  };
  const Tensor terms = prim::reindex(widen(patches), domain, [&](Index i) {
    for (int64_t dim = 0; dim < rank(); ++dim) {
      const Term source = term(i, dim);
      i[leading + dim] = source.window;
      i[first_term + dim] = source.tap;
    }
    return i;
  });
  const Tensor exists = prim::mask(domain, [&](const Index& i) {
    SymBool all = true;
    for (int64_t dim = 0; dim < rank(); ++dim) all = all && term(i, dim).exists;
    return all;
  });
  const Ints summed = dim_range(first_term, patches.dim());
  const Tensor present = prim::map(ScalarOp::Select, {exists, terms, constant(0, terms.dtype())});
  const Tensor y =
      cast_to(drop_dims(reduce_over(ScalarOp::Add, present, summed), summed), patches.dtype());
  return with_gradient(y, {patches}, [*this, leading, first_term](const Backward& b) {
    return extract(b.gradient, sublist(b[0].sizes(), leading, first_term), 0);
  });
}

void check_image(const Tensor& x, int64_t spatial_rank) {
  check(x.dim() == spatial_rank + 1 || x.dim() == spatial_rank + 2,
        "expected an input of {} or {} dimensions, but got sizes {}", spatial_rank + 1,
        spatial_rank + 2, x.sizes());
}

}  // namespace wick
