#include "wick/tensor/plain_copy.h"

#include <array>
#include <cstring>
#include <functional>

#include "wick/base/element.h"
#include "wick/base/error.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/transfer.h"

namespace wick {
namespace {

/// The elements along one dimension, with strides in bytes.
struct Run {
  int64_t count = 1;
  int64_t to_stride = 0;
  int64_t from_stride = 0;
};

using CopyRun = std::function<void(std::byte* to, const std::byte* from, const Run&)>;

/// The last byte has a float's sign, and that of a complex number's imaginary part.
template <size_t Bytes>
CopyRun moving(bool flips) {
  const auto sign = static_cast<std::byte>(flips ? 0x80 : 0);
  return [sign](std::byte* to, const std::byte* from, const Run& run) {
    for (int64_t i = 0; i < run.count; ++i, to += run.to_stride, from += run.from_stride) {
      std::memmove(to, from, Bytes);
      to[Bytes - 1] ^= sign;
    }
  };
}

Element negated(Element x) {
  return is_floating(x.dtype())
             ? Element::from_double(-x.to_double(), x.dtype())
             : Element::from_int(static_cast<int64_t>(-static_cast<uint64_t>(x.to_int())),
                                 x.dtype());
}

CopyRun converting(DType to_dtype, DType from_dtype, bool flips) {
  return [=](std::byte* to, const std::byte* from, const Run& run) {
    for (int64_t i = 0; i < run.count; ++i, to += run.to_stride, from += run.from_stride) {
      const Element x = Element::load(from, 0, from_dtype);
      (flips ? negated(x) : x).to(to_dtype).store(to, 0);
    }
  };
}

CopyRun copier(DType to, DType from, bool flips) {
  if (to != from || (flips && is_integer(to))) return converting(to, from, flips);
  constexpr std::array by_size{moving<1>, moving<2>, moving<4>, moving<8>, moving<16>};
  return by_size.at(std::countr_zero(static_cast<uint64_t>(size_of(to))))(flips);
}

void copy_runs(std::byte* to, const std::byte* from, std::span<const Run> runs,
               const CopyRun& copy) {
  if (runs.size() == 1) return copy(to, from, runs[0]);
  for (int64_t i = 0; i < runs[0].count; ++i)
    copy_runs(to + i * runs[0].to_stride, from + i * runs[0].from_stride, runs.subspan(1), copy);
}

}  // namespace

void copy_plainly(const Tensor& to, const Tensor& from) {
  invariant(same(to.sizes(), from.sizes()), "a plain copy does not broadcast");
  check(!is_accelerator(to.device()) && !is_accelerator(from.device()),
        "expected tensors on the cpu, but got one on {}",
        is_accelerator(to.device()) ? to.device() : from.device());
  if (to.numel().is(0)) return;
  std::vector<Run> runs(1);
  for (const int64_t dim : memory_order(to)) {
    const Run run{to.size(dim).value(), to.stride(dim).value() * size_of(to.dtype()),
                  from.stride(dim).value() * size_of(from.dtype())};
    if (run.count > 1) runs.push_back(run);
  }
  copy_runs(static_cast<std::byte*>(address_of(to)), static_cast<std::byte*>(address_of(from)),
            runs, copier(to.dtype(), from.dtype(), to.is_mirrored() != from.is_mirrored()));
}

}  // namespace wick
