#include "wick/tensor/mirror.h"

#include <algorithm>
#include <mutex>

#include "wick/platform/fork.h"
#include "wick/runtime/devices/accelerator.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/plain_copy.h"
#include "wick/tensor/transfer.h"
#include "wick/tensor/write_protection.h"

namespace wick {
namespace {

/// All from its first element to its last, which can be written to even if elements repeat.
Tensor spanned_by(const Tensor& x) {
  return x.restride({span_of(x.sizes(), x.strides())}, {1}, x.offset());
}

void copy_span(const Tensor& to, const Tensor& from) {
  if (to.device() == Device::Cpu) return copy_plainly(spanned_by(to), spanned_by(from));
  const Tensor here = copy_of(spanned_by(from), Device::Cpu);
  copy_plainly(here.mirrored(to.is_mirrored() != from.is_mirrored()), here);
  runtime::copy_memory(to.device(), address_of(to), Device::Cpu, address_of(here),
                       bytes_spanned(here));
}

ForkSafeMutex reflecting;

}  // namespace

Tensor copy_mirrored(const Tensor& x, bool is_mirrored) {
  if (x.device() == Device::Meta) return x.mirrored(x.is_mirrored() != is_mirrored);
  const int64_t bytes = bytes_spanned(x);
  const Storage storage{x.device(), bytes, runtime::allocate_on(x.device(), bytes)};
  Tensor copy = Tensor(std::make_shared<Storage>(storage), x.dtype(), x.sizes(), x.strides())
                    .mirrored(is_mirrored);
  copy_span(copy, x);
  return copy;
}

void copy_back(const Tensor& x, const Tensor& copy) {
  check_writable(*x.storage());
  if (x.device() != Device::Meta) copy_span(x, copy);
}

void* reflection_of(const Tensor& x) {
  const Tensor plain = copy_mirrored(x, false);
  const std::span values(static_cast<const std::byte*>(plain.data()), bytes_spanned(plain));
  const std::scoped_lock lock(reflecting);
  Storage& storage = *x.storage();
  // Complex views have one half, and real ones, which flip other signs, the other.
  constexpr int64_t alignment = 64;
  const int64_t half = (sym::ceil_div(storage.bytes, alignment) * alignment).value();
  if (storage.reflections.data() == nullptr) storage.reflections = Buffer::allocate(2 * half);
  std::byte* const first = storage.reflections.data() + (is_complex(x.dtype()) ? 0 : half) +
                           x.offset().value() * size_of(x.dtype());
  // Other threads may be reading what an earlier call left there.
  if (!std::equal(values.begin(), values.end(), first)) std::ranges::copy(values, first);
  return first;
}

}  // namespace wick
