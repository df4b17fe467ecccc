#include "wick/tensor/write_protection.h"

#include "wick/base/error.h"

namespace wick {
namespace {

/// The deleter of a protected buffer. So the mark goes with the memory, and a copy of that has
/// none.
struct Protection {
  Buffer memory;
  std::string origin;

  void operator()(void* /*data*/) { memory = {}; }
};

const Protection* protection_of(const Storage& storage) {
  return storage.buffer ? std::get_deleter<Protection>(storage.buffer->owner()) : nullptr;
}

}  // namespace

Tensor write_protected(const Tensor& copy, std::string origin) {
  Storage storage = *copy.storage();
  if (!storage.buffer) return copy;
  const Buffer memory = *storage.buffer;
  storage.buffer =
      Buffer(memory.data(), memory.size(),
             std::shared_ptr<void>(memory.data(), Protection{memory, std::move(origin)}));
  return Tensor(std::make_shared<Storage>(std::move(storage)), copy.dtype(), copy.sizes(),
                copy.strides(), copy.offset())
      .mirrored(copy.is_mirrored());
}

bool is_write_protected(const Storage& storage) { return protection_of(storage) != nullptr; }

void check_writable(const Storage& storage) {
  if (const Protection* protection = protection_of(storage)) {
    fail("expected memory that can be written to, but got {}; pass a copy of it",
         protection->origin);
  }
}

}  // namespace wick
