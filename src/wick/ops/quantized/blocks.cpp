#include "wick/ops/quantized/blocks.h"

#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/views.h"

namespace wick::quantized {

Blocks::Blocks(const Tensor& x, const Shape& block) : sizes_(x.sizes()) {
  check(std::ssize(block) == x.dim(),
        "expected a block size for each dimension of sizes {}, but got {}", sizes_, block);
  for (size_t d = 0; d < block.size(); ++d) {
    if (!block[d].is(1) && (known(block[d] < 1) || known(block[d] == sizes_[d]))) {
      extents_.emplace_back();
      counts_.emplace_back(1);
      continue;
    }
    require(block[d] > 0 && sizes_[d] % block[d] == 0,
            "expected blocks that divide sizes {}, but got blocks of {}", sizes_, block);
    extents_.emplace_back(block[d]);
    counts_.push_back(sizes_[d] / block[d]);
  }
}

Blocks Blocks::whole(const Tensor& x) { return {x, Shape(x.dim(), 0)}; }

Blocks Blocks::channels(const Tensor& x, int64_t axis) {
  check_least_rank(x, 1);
  return {x, replaced(Shape(x.dim(), 0), wrap_dim(axis, x.dim()), 1)};
}

Blocks Blocks::rows(const Tensor& x) {
  if (x.dim() == 0) return whole(x);
  return {x, replaced(Shape(x.dim(), 1), x.dim() - 1, 0)};
}

Shape Blocks::squeezed_counts() const {
  Shape counts;
  for (size_t d = 0; d < counts_.size(); ++d) {
    if (extents_[d]) counts.push_back(counts_[d]);
  }
  return counts;
}

Tensor Blocks::spread(const Tensor& values, std::string_view name) const {
  check_real(values, name);
  if (values.numel().is(1)) return broadcast_view(values.restride({}, {}, values.offset()), sizes_);
  require(values.numel() == product(counts_),
          "expected {} to have a value for each of {} blocks, but got sizes {}", name,
          product(counts_), values.sizes());
  return prim::reindex(reshape(values, counts_), sizes_, [&](Index index) {
    for (size_t d = 0; d < index.size(); ++d) index[d] = extents_[d] ? index[d] / *extents_[d] : 0;
    return index;
  });
}

Tensor Blocks::reduce(ScalarOp extreme, const Tensor& x) const {
  Shape split;
  Ints inside;
  for (size_t d = 0; d < sizes_.size(); ++d) {
    if (extents_[d]) split.push_back(counts_[d]);
    if (extents_[d] && extents_[d]->is(1)) continue;
    inside.push_back(std::ssize(split));
    split.push_back(extents_[d].value_or(sizes_[d]));
  }
  if (inside.empty()) return x;
  return reshape((extreme == ScalarOp::Min ? amin : amax)(reshape(x, split), inside), counts_);
}

TensorPair Blocks::extremes(const Tensor& x) const {
  return {minimum(reduce(ScalarOp::Min, x), 0), maximum(reduce(ScalarOp::Max, x), 0)};
}

}  // namespace wick::quantized
