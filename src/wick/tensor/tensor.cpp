#include "wick/tensor/tensor.h"

#include <algorithm>
#include <cstring>

#include "wick/ir/graph.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/mirror.h"
#include "wick/tensor/transfer.h"

namespace wick {

Tensor::Tensor(std::shared_ptr<Storage> storage, DType dtype, Shape sizes, Shape strides,
               Sym offset)
    : impl_(std::make_shared<const Impl>(Impl{std::move(storage), dtype, std::move(sizes),
                                              std::move(strides), std::move(offset)})) {}

Tensor::Tensor(const Tensor& facade, std::shared_ptr<const Structure> structure) {
  Impl impl = facade.impl();
  impl.structure = std::move(structure);
  impl_ = std::make_shared<const Impl>(std::move(impl));
}

Tensor::Tensor(const Scalar& number)
    : impl_(std::make_shared<const Impl>(
          Impl{.storage = std::make_shared<Storage>(
                   Storage{.bytes = size_of(number.dtype()), .number = number}),
               .dtype = number.dtype(),
               .is_number = true})) {}

Tensor Tensor::allocate(DType dtype, const std::vector<int64_t>& shape) {
  const Shape sizes(shape.begin(), shape.end());
  check(std::ranges::all_of(shape, [](int64_t size) { return size >= 0; }),
        "expected sizes that are not negative, but got {}", sizes);
  return from_buffer(Buffer::allocate((product(sizes) * size_of(dtype)).value()), dtype, shape);
}

Tensor Tensor::from_buffer(Buffer buffer, DType dtype, const std::vector<int64_t>& shape,
                           const std::optional<std::vector<int64_t>>& strides, int64_t offset) {
  Shape sizes(shape.begin(), shape.end());
  Shape steps = strides ? Shape(strides->begin(), strides->end()) : contiguous_strides(sizes);
  const auto is_negative = [](const Sym& value) { return value.value() < 0; };
  check(steps.size() == sizes.size() && offset >= 0 && std::ranges::none_of(sizes, is_negative) &&
            std::ranges::none_of(steps, is_negative),
        "expected as many strides as sizes and none negative, but got sizes {}, strides {} and "
        "offset {}",
        sizes, steps, offset);
  const int64_t needed = bytes_needed(dtype, sizes, steps, offset).value();
  check(needed <= buffer.size(),
        "{}{} with strides {} and offset {} needs {} bytes, but its storage has {}", dtype, sizes,
        steps, offset, needed, buffer.size());
  const int64_t bytes = buffer.size();
  return {std::make_shared<Storage>(Storage{Device::Cpu, bytes, std::move(buffer)}), dtype,
          std::move(sizes), std::move(steps), offset};
}

Tensor Tensor::copy_of(const void* data, DType dtype, const std::vector<int64_t>& shape) {
  Tensor tensor = allocate(dtype, shape);
  if (const int64_t bytes = tensor.storage()->bytes.value(); bytes > 0)
    std::memcpy(tensor.data(), data, bytes);
  return tensor;
}

const Sym& Tensor::size(int64_t dim) const {
  check(this->dim() > 0, "a 0-d tensor has no dimension {}", dim);
  return sizes()[wrap_dim(dim, this->dim())];
}

const Sym& Tensor::stride(int64_t dim) const {
  check(this->dim() > 0, "a 0-d tensor has no dimension {}", dim);
  return strides()[wrap_dim(dim, this->dim())];
}

std::vector<int64_t> Tensor::shape() const {
  std::vector<int64_t> plain(sizes().size());
  std::ranges::transform(sizes(), plain.begin(), &Sym::value);
  return plain;
}

bool Tensor::is_contiguous() const { return is_dense(*this, ir::row_major(dim())); }

bool Tensor::is_alias_of(const Tensor& other) const { return storage() == other.storage(); }

void* Tensor::data() const {
  void* const address = address_of(*this);
  check(!is_accelerator(device()), "the elements of this {} are on {}; move it to the cpu first",
        describe(*this), device());
  return is_mirrored() ? reflection_of(*this) : address;
}

void* Tensor::checked_data(DType expected) const {
  check(dtype() == expected, "expected a tensor of {}, but got {}", expected, describe(*this));
  check(is_contiguous(), "expected a contiguous tensor, but got sizes {} with strides {}", sizes(),
        strides());
  return data();
}

Tensor Tensor::restride(Shape sizes, Shape strides, Sym offset) const {
  return Tensor(storage(), dtype(), std::move(sizes), std::move(strides), std::move(offset))
      .mirrored(is_mirrored());
}

Tensor Tensor::mirrored(bool flip) && {
  if (flip) {
    Impl flipped = impl();
    flipped.is_mirrored = !flipped.is_mirrored;
    impl_ = std::make_shared<const Impl>(std::move(flipped));
  }
  return std::move(*this);
}

const Tensor::Impl& Tensor::refuse_undefined() {
  fail("expected a tensor, but got an undefined one");
}

std::string describe(const Tensor& tensor) {
  return fmt::format("{}{}", tensor.dtype(), tensor.sizes());
}

int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  check(dim >= -count && dim < count, "expected a dimension from {} to {}, but got {}", -count,
        count - 1, dim);
  return dim < 0 ? dim + count : dim;
}

}  // namespace wick
