#include "wick/tensor/layout.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "wick/ir/graph.h"

namespace wick {
namespace {

/// Whether a size broadcasts. It asks the example only if the symbols leave no other reading.
bool stretches(const Sym& size, const Sym& target) {
  if (known(size == 1)) return true;
  if (known(size == target) || !can_guard(size == target) || guard(size == target)) return false;
  return guard(size == 1);
}

/// Positive if dimension `a` lies outside `b` in memory, negative if inside, 0 if no operand says.
int compare_dims(std::span<const Tensor> operands, int64_t rank, int64_t a, int64_t b) {
  for (const Tensor& operand : operands) {
    const int64_t missing = rank - operand.dim();
    if (a < missing || b < missing) continue;
    const auto stride = [&](int64_t d) { return sym::estimate(operand.strides()[d - missing]); };
    const auto size = [&](int64_t d) { return sym::estimate(operand.sizes()[d - missing]); };
    const auto is_broadcast = [&](int64_t d) {
      return stride(d) == 0 ||
             (size(d) == 1 && std::ranges::any_of(operands, [&](const Tensor& other) {
                return d >= rank - other.dim() && sym::estimate(other.size(d - rank)) != 1;
              }));
    };
    if (is_broadcast(a) || is_broadcast(b)) continue;
    if (stride(a) != stride(b)) return stride(a) > stride(b) ? 1 : -1;
    if (size(a) > size(b)) return 1;
  }
  return 0;
}

}  // namespace

Shape contiguous_strides(const Shape& sizes) {
  return ir::dense_strides(sizes, ir::row_major(sizes.size()));
}

Shape dense_strides(const Shape& sizes, const DimOrder& order) {
  return ir::dense_strides(sizes, order);
}

DimOrder channels_last_order(int64_t rank) {
  DimOrder order = ir::row_major(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

DimOrder memory_order(std::span<const Tensor> operands) {
  int64_t rank = 0;
  for (const Tensor& operand : operands) rank = std::max(rank, operand.dim());
  DimOrder order = ir::row_major(rank);
  if (std::ranges::all_of(operands, &Tensor::is_contiguous)) return order;
  // Each dimension moves inwards past those that are known to lie outside it. Undecided pairs are
  // stepped over, so this is not a strict weak order and no library sort will do.
  for (int64_t start = rank - 2; start >= 0; --start) {
    int64_t moving = start;
    for (int64_t other = start + 1; other < rank; ++other) {
      const int verdict = compare_dims(operands, rank, order[other], order[moving]);
      if (verdict < 0) break;
      if (verdict > 0) std::swap(order[other], order[std::exchange(moving, other)]);
    }
  }
  return order;
}

DimOrder memory_order(const Tensor& tensor) { return memory_order(std::span(&tensor, 1)); }

bool is_dense(const Tensor& tensor, const DimOrder& order) {
  if (std::ranges::any_of(tensor.sizes(), [](const Sym& size) { return size.is(0); })) return true;
  Sym step = 1;
  for (const int64_t d : std::views::reverse(order)) {
    const Sym& size = tensor.sizes()[d];
    if (!known(tensor.strides()[d] == step) && !known(size == 1)) return false;
    step *= size;
  }
  return true;
}

Sym span_of(const Shape& sizes, const Shape& strides) {
  Sym span = 1;
  for (size_t d = 0; d < sizes.size(); ++d) span += (sizes[d] - 1) * strides[d];
  const Sym count = product(sizes);
  return same(span, count) ? span : span * (count > 0).as_int();
}

Sym bytes_needed(DType dtype, const Shape& sizes, const Shape& strides, const Sym& offset) {
  const Sym span = span_of(sizes, strides);
  return span.is(0) ? 0 : (span + offset) * size_of(dtype);
}

int64_t bytes_spanned(const Tensor& tensor) {
  return bytes_needed(tensor.dtype(), tensor.sizes(), tensor.strides()).value();
}

bool is_same_view(const Tensor& a, const Tensor& b) {
  return a.is_alias_of(b) && a.dtype() == b.dtype() && same(a.sizes(), b.sizes()) &&
         same(a.strides(), b.strides()) && same(a.offset(), b.offset()) &&
         a.is_mirrored() == b.is_mirrored();
}

Shape broadcast_sizes(const Shape& a, const Shape& b) {
  const bool first_is_longer = a.size() >= b.size();
  Shape sizes = first_is_longer ? a : b;
  const Shape& shorter = first_is_longer ? b : a;
  for (size_t d = 0; d < shorter.size(); ++d) {
    Sym& size = sizes[sizes.size() - shorter.size() + d];
    const Sym& other = shorter[d];
    if (same(size, other) || other.is(1)) continue;
    if (size.is(1) || stretches(size, other)) {
      size = other;
    } else if (!stretches(other, size)) {
      require(size == other, "expected sizes that broadcast, but got {} and {}", a, b);
      if (other.is_constant()) size = other;
    }
  }
  return sizes;
}

Tensor broadcast_view(const Tensor& tensor, const Shape& sizes) {
  if (same(tensor.sizes(), sizes)) return tensor;
  check(tensor.dim() <= std::ssize(sizes), "cannot broadcast {} to {}", tensor.sizes(), sizes);
  Shape strides(sizes.size());
  const size_t added = sizes.size() - tensor.sizes().size();
  for (size_t d = added; d < sizes.size(); ++d) {
    const Sym& size = tensor.sizes()[d - added];
    if (!same(size, sizes[d]) && stretches(size, sizes[d])) continue;
    require(size == sizes[d], "cannot broadcast {} to {}", tensor.sizes(), sizes);
    strides[d] = tensor.strides()[d - added];
  }
  return tensor.restride(sizes, std::move(strides), tensor.offset());
}

}  // namespace wick
