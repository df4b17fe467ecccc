#include "wick/tensor/transfer.h"

#include "wick/base/error.h"
#include "wick/runtime/devices/accelerator.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/mirror.h"

namespace wick {

void* address_of(const Tensor& x) {
  check(x.structure() == nullptr, "a nested tensor is not one array; use its values, or pad it");
  const std::optional<Buffer>& buffer = x.storage()->buffer;
  if (!buffer)
    fail<DataDependentError>(
        "the elements of this {} are not in memory: it is a meta tensor or is being traced",
        describe(x));
  return buffer->data() + x.offset().value() * size_of(x.dtype());
}

std::shared_ptr<Storage> copy_of(const Storage& storage, Device device) {
  auto copy = std::make_shared<Storage>(Storage{storage.device, storage.bytes, {}, storage.number});
  if (const std::optional<Buffer>& buffer = storage.buffer) {
    copy->device = device;
    copy->buffer = runtime::copy_to(device, storage.device, buffer->data(), buffer->size());
  }
  return copy;
}

Tensor copy_of(const Tensor& x, Device device) {
  const int64_t bytes = bytes_spanned(x);
  const Storage storage{device, bytes, runtime::copy_to(device, x.device(), address_of(x), bytes)};
  return Tensor(std::make_shared<Storage>(storage), x.dtype(), x.sizes(), x.strides())
      .mirrored(x.is_mirrored());
}

Tensor on_host(const Tensor& x) {
  if (!x.storage()->buffer) return x;
  const Tensor here = is_accelerator(x.device()) ? copy_of(x, Device::Cpu) : x;
  return here.is_mirrored() ? copy_mirrored(here, false) : here;
}

}  // namespace wick
