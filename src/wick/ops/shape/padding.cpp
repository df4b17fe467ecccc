#include "wick/ops/padding.h"

#include <algorithm>

#include "wick/ops/support.h"

namespace wick {
namespace {

/// The amounts around each dimension, and the sizes that result.
struct Margins {
  Margins(const Tensor& x, const Shape& pairs) : before(x.dim()), after(x.dim()), sizes(x.sizes()) {
    check(pairs.size() % 2 == 0 && std::ssize(pairs) <= 2 * x.dim(),
          "expected at most {} pairs of amounts, but got {}", x.dim(), pairs);
    for (int64_t pair = 0; 2 * pair < std::ssize(pairs); ++pair) {
      const int64_t dim = x.dim() - 1 - pair;
      before[dim] = pairs[2 * pair];
      after[dim] = pairs[2 * pair + 1];
      sizes[dim] += before[dim] + after[dim];
      require(sizes[dim] >= 0, "padding {} crops more than the sizes {}", pairs, x.sizes());
    }
  }

  Shape before;
  Shape after;
  Shape sizes;
};

enum class Border : uint8_t { Reflect, Replicate, Circular };

/// The position inside the input that supplies `position`, which may lie outside.
Sym fold_inside(Border border, const Sym& position, const Sym& size) {
  if (border == Border::Reflect)
    return sym::min(sym::max(position, -position), 2 * (size - 1) - position);
  if (border == Border::Replicate) return sym::min(sym::max(position, 0), size - 1);
  return position % size;
}

Tensor pad_from_input(const Tensor& x, const Shape& pairs, Border border) {
  const Margins margins(x, pairs);
  const int64_t rank = std::ssize(pairs) / 2;
  check(rank >= 1 && (x.dim() == rank + 1 || x.dim() == rank + 2),
        "expected 1 or 2 dimensions before the {} padded ones, but got sizes {}", rank, x.sizes());
  const Ints dims = dim_range(x.dim() - rank, x.dim());
  for (const int64_t dim : dims) {
    const Sym& size = x.size(dim);
    const Sym widest = larger(margins.before[dim], margins.after[dim]);
    const SymBool fits = border == Border::Reflect ? widest < size : widest <= size;
    require(size > 0 && (fits || border == Border::Replicate),
            "padding {} is too wide for the sizes {}", pairs, x.sizes());
  }
  const auto source = [&](Index index, const Ints& folded) {
    for (const int64_t dim : folded) {
      // A circle closes over what is left after cropping.
      const bool is_circle = border == Border::Circular;
      const Sym start = is_circle ? larger(-margins.before[dim], 0) : 0;
      const Sym end = x.size(dim) + (is_circle ? smaller(margins.after[dim], 0) : 0);
      index[dim] = start + fold_inside(border, index[dim] - margins.before[dim] - start,
                                       larger(end - start, 1));
    }
    return index;
  };
  // Along the last dimension, all but the margins is a plain copy.
  const int64_t inner = x.dim() - 1;
  const Shape none(x.dim());
  const Tensor rows =
      prim::reindex(x, replaced(margins.sizes, inner, x.size(inner)),
                    [&](const Index& i) { return source(i, without_last(dims, 1)); });
  const Tensor middle = prim::pad(rows, replaced(none, inner, margins.before[inner]),
                                  replaced(none, inner, margins.after[inner]), 0);
  const Tensor is_middle = prim::mask(margins.sizes, [&](const Index& i) {
    const Sym position = i[inner] - margins.before[inner];
    return position >= 0 && position < x.size(inner);
  });
  const Tensor padded =
      prim::map(ScalarOp::Select,
                {is_middle, middle,
                 prim::reindex(x, margins.sizes, [&](const Index& i) { return source(i, dims); })});
  return formatted(padded,
                   border != Border::Circular && x.dim() == rank + 2 && is_channels_last(x));
}

template <Border Kind>
auto border_family(std::string_view name) {
  const auto schema = [&](int rank) {
    return fmt::format("{}_pad{}d(Tensor self, SymInt[{}] padding) -> Tensor", name, rank,
                       2 * rank);
  };
  const auto definition = [](const Tensor& x, const Shape& pairs) {
    return pad_from_input(x, pairs, Kind);
  };
  const Op volumes{
      {schema(3)}, Kind == Border::Reflect ? KeepOrder : KeepOrder | AutocastWide, definition};
  return Op{{schema(1), schema(2)}, KeepOrder | AutocastWide, definition};
}

const auto reflection_pad = border_family<Border::Reflect>("reflection");
const auto replication_pad = border_family<Border::Replicate>("replication");

}  // namespace

const decltype(pad) pad{
    "pad(Tensor self, SymInt[] pad, str mode=\"constant\", float? value=None) -> Tensor", KeepOrder,
    [](const Tensor& x, const Shape& pairs, const std::string& mode,
       const std::optional<Scalar>& value) {
      if (mode == "constant") return constant_pad_nd(x, pairs, value.value_or(0));
      check(!value || value->is(0), "mode '{}' takes no value", mode);
      if (mode == "reflect") return reflection_pad(x, pairs);
      if (mode == "replicate") return replication_pad(x, pairs);
      check(mode == "circular",
            "expected mode 'constant', 'reflect', 'replicate' or 'circular', but got '{}'", mode);
      return pad_from_input(x, pairs, Border::Circular);
    }};

const decltype(constant_pad_nd) constant_pad_nd{
    "constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor", KeepOrder,
    [](const Tensor& x, const Shape& pairs, const Scalar& value) {
      const Margins margins(x, pairs);
      const Tensor padded = prim::pad(x, margins.before, margins.after, value);
      const bool only_crops =
          std::ranges::all_of(pairs, [](const Sym& n) { return known(n <= 0); });
      return only_crops ? ordered_like(padded, x) : formatted(padded, is_channels_last(x));
    }};

}  // namespace wick
