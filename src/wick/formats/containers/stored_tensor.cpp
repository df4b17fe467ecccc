#include "wick/formats/stored_tensor.h"

#include <algorithm>

#include "wick/base/limits.h"
#include "wick/ops/conversion.h"
#include "wick/runtime/bytes.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/transfer.h"

namespace wick::formats {
namespace {

/// Of numbers from a file.
template <class Arithmetic>
int64_t checked(const Arithmetic& arithmetic) try {
  return arithmetic().value();
} catch (const Error&) {
  fail("the sizes or strides overflow 64 bits");
}

}  // namespace

int64_t checked_bytes(DType dtype, const std::vector<int64_t>& sizes) {
  limits::check_rank(std::ssize(sizes));
  int64_t bytes = size_of(dtype);
  for (const int64_t size : sizes) {
    check(size >= 0, "the size {} is negative", size);
    bytes = checked([&] { return sym::max(size, 1) * bytes; });  // Strides skip a size of 0.
  }
  return std::ranges::count(sizes, 0) > 0 ? 0 : bytes;
}

std::shared_ptr<Storage> storage_of(Buffer bytes, int64_t alignment) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignment != 0) {
    bytes = copy_bytes(as_text(bytes));
  }
  return std::make_shared<Storage>(Storage{Device::Cpu, bytes.size(), bytes});
}

Tensor checked_view(std::shared_ptr<Storage> storage, DType dtype,
                    const std::vector<int64_t>& sizes, const std::vector<int64_t>& strides,
                    int64_t offset) {
  check(strides.size() == sizes.size(), "has {} sizes but {} strides", sizes.size(),
        strides.size());
  check(offset >= 0 && std::ranges::all_of(strides, [](int64_t stride) { return stride >= 0; }),
        "has a negative offset or stride");
  for (const int64_t stride : strides) checked([&] { return Sym(stride) * size_of(dtype); });
  const Shape shape(sizes.begin(), sizes.end());
  const Shape steps(strides.begin(), strides.end());
  if (checked_bytes(dtype, sizes) == 0) return {std::move(storage), dtype, shape, steps};
  const int64_t needed = checked([&] { return bytes_needed(dtype, shape, steps, offset); });
  check(needed <= storage->bytes.value(), "needs {} bytes of data, but the file holds {}", needed,
        storage->bytes);
  return {std::move(storage), dtype, shape, steps, offset};
}

Tensor dense_tensor(Buffer bytes, DType dtype, const std::vector<int64_t>& sizes) {
  const int64_t needed = checked_bytes(dtype, sizes);
  check(needed == bytes.size(), "{}{} needs {} bytes of data, but the file holds {}", dtype,
        to_string(sizes), needed, bytes.size());
  const Shape shape(sizes.begin(), sizes.end());
  return {storage_of(std::move(bytes), size_of(real_type(dtype))), dtype, shape,
          contiguous_strides(shape)};
}

Buffer dense_bytes(const Tensor& tensor) {
  const int64_t size = tensor.numel().value() * size_of(tensor.dtype());
  if (size == 0) return {};
  const Tensor dense = on_host(contiguous(tensor));
  return {dense.data(), size, dense.storage()};
}

}  // namespace wick::formats
