#include "wick/transforms/nested.h"

#include <algorithm>

#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/joining.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/shape/segments.h"
#include "wick/ops/sizes.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/tensor/transfer.h"
#include "wick/transforms/jagged.h"

namespace wick {
namespace {

void check_dense(const Tensor& x, int64_t least_rank, std::string_view name) {
  check(!is_nested(x), "expected {} to be dense, but got {}", name, describe(x));
  check<UnsupportedError>(x.device() != Device::Meta, "expected {} on a device with memory", name);
  check_least_rank(x, least_rank, name);
}

Tensor as_int64(const Tensor& x, std::string_view name) {
  check_dense(x, 1, name);
  check_rank(x, 1, name);
  check(is_integer(x.dtype()), "expected {} to be integers, but got {}", name, x.dtype());
  return to(x, DType::Int64);
}

/// Plain loops serve real tensors here, so that a new batch compiles nothing.
Ints read(const Tensor& given) {
  const Tensor integers = on_host(given);
  Ints items(integers.size(0).value());
  const auto* first = static_cast<const int64_t*>(integers.data());
  for (int64_t i = 0; i < std::ssize(items); ++i) items[i] = first[i * integers.stride(0).value()];
  return items;
}

Tensor written(const Ints& items) {
  return Tensor::copy_of(items.data(), DType::Int64, {std::ssize(items)});
}

/// The one dimension in which the members are known to differ, or else the first.
int64_t differing_dim(const Tensors& members) {
  const Tensor& first = members[0];
  std::optional<int64_t> found;
  for (const Tensor& member : members) {
    check_dense(member, 1, "each member");
    bool fits = member.dtype() == first.dtype() && member.dim() == first.dim();
    for (int64_t d = 0; fits && d < first.dim(); ++d) {
      if (!known(member.size(d) != first.size(d))) continue;
      fits = found.value_or(d) == d;
      found = d;
    }
    if (!fits) {
      fail("expected members of one dtype that differ in one size at most, but got {} and {}",
           describe(first), describe(member));
    }
  }
  return found.value_or(0);
}

Jagged joined_in_memory(const Tensors& members) {
  Ints offsets{0};
  for (const Tensor& member : members) offsets.push_back(offsets.back() + member.size(0).value());
  if (std::ranges::any_of(members, is_accelerator, &Tensor::device)) {
    const Tensor values = cat(members, 0);
    return {values, copy_of(written(offsets), values.device())};
  }
  const Tensor values =
      Tensor::allocate(members[0].dtype(), replaced(members[0].shape(), 0, offsets.back()));
  auto* next = static_cast<std::byte*>(values.data());
  for (const Tensor& member : members) {
    const Tensor dense = contiguous(member);
    next = std::copy_n(static_cast<const std::byte*>(dense.data()),
                       dense.numel().value() * size_of(dense.dtype()), next);
  }
  return {values, written(offsets)};
}

Jagged joined_in_trace(const Tensors& members) {
  Shape ends{0};
  for (const Tensor& member : members) ends.push_back(ends.back() + member.size(0));
  Tensors offsets;
  for (const Sym& end : ends) offsets.push_back(full({1}, end, DType::Int64));
  return {cat(members, 0), cat(offsets, 0)};
}

void require_valid_offsets(const Tensor& offsets, const Sym& rows) {
  require(offsets.size(0) > 0, "expected at least one offset");
  if (Trace::active()) {
    const Tensor steps = diff(offsets, 1, 0);
    const Tensor first = prim::mask(offsets.sizes(), [](const Index& i) { return i[0] == 0; });
    const std::string message = "nested: expected offsets that rise from 0 to the number of rows";
    require_all(all(steps >= 0) & (sum(steps) == rows) & all(~first | (offsets == 0)), message);
    return;
  }
  const Ints items = read(offsets);
  check(items.front() == 0 && rows.is(items.back()),
        "expected offsets from 0 to the {} rows of the values, but they go from {} to {}", rows,
        items.front(), items.back());
  if (const auto fall = std::ranges::is_sorted_until(items); fall != items.end())
    fail("expected offsets that never fall, but {} follows {}", *fall, fall[-1]);
}

/// The offsets and the number of rows.
std::pair<Tensor, Sym> offsets_for(const Tensor& lengths, const Sym& longest) {
  if (Trace::active()) {
    require_all((lengths >= 0) & (lengths <= longest),
                "nested: expected lengths from 0 to the padded length");
    const Sym rows = item(sum(lengths)).to_sym();
    require(rows >= 0, "expected lengths that are not negative");
    return {prim::pad(cumsum(lengths, 0), {1}, {0}, 0), rows};
  }
  Ints offsets{0};
  for (const int64_t length : read(lengths)) {
    check(length >= 0 && length <= longest.value(), "expected lengths from 0 to {}, but got {}",
          longest, length);
    offsets.push_back(offsets.back() + length);
  }
  return {written(offsets), offsets.back()};
}

Sym longest_member(const Jagged& x) {
  if (Trace::active()) {
    const Sym longest = item(amax(prim::pad(x.lengths(), {1}, {0}, 0))).to_sym();
    require(longest >= 0, "expected lengths that are not negative");
    return longest;
  }
  const Ints offsets = read(x.offsets);
  int64_t longest = 0;
  for (size_t i = 1; i < offsets.size(); ++i)
    longest = std::max(longest, offsets[i] - offsets[i - 1]);
  return longest;
}

}  // namespace

Tensor nested(const Tensors& members) {
  return within("nested", [&] {
    check(!members.empty(), "expected at least one member");
    const int64_t dim = differing_dim(members);
    Tensors turned;
    for (const Tensor& member : members) turned.push_back(movedim(member, Ints{dim}, Ints{0}));
    const Jagged parts = Trace::active() ? joined_in_trace(turned) : joined_in_memory(turned);
    return parts.with(movedim(parts.values, Ints{0}, Ints{dim}), dim);
  });
}

Tensor nested_from_offsets(const Tensor& values, const Tensor& offsets) {
  return within("nested", [&] {
    check_dense(values, 1, "the values");
    const Jagged parts{values, as_int64(offsets, "the offsets")};
    require_valid_offsets(parts.offsets, parts.rows());
    return parts.tensor();
  });
}

Tensor nested_from_padded(const Tensor& padded, const Tensor& lengths) {
  return within("nested", [&] {
    check_dense(padded, 2, "the padded tensor");
    const Tensor counts = as_int64(lengths, "the lengths");
    require_sizes(counts, {padded.size(0)}, "the lengths");
    const auto [offsets, rows] = offsets_for(counts, padded.size(1));
    const auto unpad = [](const auto&... arguments) { return unpad_segments(arguments...); };
    return Jagged{fused(unpad, padded, offsets, rows), offsets}.tensor();
  });
}

Tensor values(const Tensor& nested) { return jagged(nested).values; }
Tensor offsets(const Tensor& nested) { return jagged(nested).offsets; }
Tensor lengths(const Tensor& nested) { return jagged(nested).lengths(); }

Tensor to_padded(const Tensor& nested, const Scalar& padding, const std::optional<Sym>& length) {
  return within("to_padded", [&] {
    const Jagged& x = jagged(nested);
    const Sym longest = longest_member(x);
    if (length)
      require(*length >= longest, "cannot pad a member of {} rows to {}", longest, *length);
    return fused(
        [](const Tensor& rows, const Tensor& bounds, const Sym& count, const Scalar& value,
           int64_t dim) {
          const Tensor padded = pad_segments(rows, bounds, count, value);
          return formatted(movedim(padded, Ints{1}, Ints{dim + 1}), false);
        },
        x.by_row(), x.offsets, length.value_or(longest), padding, x.dim);
  });
}

}  // namespace wick
