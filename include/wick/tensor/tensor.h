// The one tensor type: real, meta or traced.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "wick/base/dtype.h"
#include "wick/runtime/buffer.h"
#include "wick/runtime/device.h"
#include "wick/tensor/scalar.h"

#pragma GCC visibility push(default)

namespace wick {

/// The elements that a tensor and its views share.
struct Storage {
  Device device = Device::Cpu;
  Sym bytes;
  /// Absent on the meta device, and where the elements are a value in a graph being traced.
  std::optional<Buffer> buffer;
  /// Set where the storage stands for a plain number.
  std::optional<Scalar> number;
  /// Where `Tensor::data` spells out the elements of mirrored views.
  Buffer reflections;
};

class Argument;
class Operator;

/// What makes a tensor more than a strided view, as the offsets of a nested one do. Each call of an
/// operator on such a tensor goes to its structure.
class Structure {
 public:
  Structure() = default;
  virtual ~Structure() = default;
  Structure(const Structure&) = delete;
  Structure& operator=(const Structure&) = delete;

  virtual Argument call(const Operator& overload, const std::vector<Argument>& arguments) const = 0;
};

/// A view of a storage. Copies are cheap and share the elements. Strides and the offset count
/// elements, and are the ones that ATen would report.
class Tensor {
 public:
  /// An undefined tensor, only good for assigning to.
  Tensor() = default;
  Tensor(std::shared_ptr<Storage> storage, DType dtype, Shape sizes, Shape strides, Sym offset = 0);
  /// The storage, dtype, sizes and strides are those of `facade`.
  Tensor(const Tensor& facade, std::shared_ptr<const Structure> structure);

  /// A number as an operand. As in PyTorch, it promotes a result's category but not its width.
  Tensor(const Scalar& number);
  template <class T>
    requires std::is_arithmetic_v<T>
  Tensor(T number) : Tensor(Scalar(number)) {}

  /// A contiguous CPU tensor with uninitialised elements.
  static Tensor allocate(DType dtype, const std::vector<int64_t>& shape);
  /// A view of a buffer, which must be large enough. Without strides it is contiguous.
  static Tensor from_buffer(Buffer buffer, DType dtype, const std::vector<int64_t>& shape,
                            const std::optional<std::vector<int64_t>>& strides = {},
                            int64_t offset = 0);
  /// A contiguous CPU tensor with a copy of the elements at `data`.
  static Tensor copy_of(const void* data, DType dtype, const std::vector<int64_t>& shape);

  bool defined() const { return impl_ != nullptr; }
  DType dtype() const { return impl().dtype; }
  Device device() const { return impl().storage->device; }
  int64_t dim() const { return std::ssize(impl().sizes); }
  const Shape& sizes() const { return impl().sizes; }
  const Shape& strides() const { return impl().strides; }
  const Sym& offset() const { return impl().offset; }
  /// A negative dimension counts from the end.
  const Sym& size(int64_t dim) const;
  const Sym& stride(int64_t dim) const;
  Sym numel() const { return product(sizes()); }
  /// The sizes as plain integers.
  std::vector<int64_t> shape() const;

  const std::shared_ptr<Storage>& storage() const { return impl().storage; }
  bool is_number() const { return impl().is_number; }
  /// Null for a plain strided tensor.
  const Structure* structure() const { return impl().structure.get(); }
  /// True only where that is known.
  bool is_contiguous() const;
  bool is_alias_of(const Tensor& other) const;

  /// Whether a sign flips between the storage and this view: that of the imaginary parts, as after
  /// `conj`, or in a real view that of the elements, as in the `imag` of a conjugate.
  bool is_mirrored() const { return impl().is_mirrored; }
  /// The same view with that sign flipped once more, if `flip` says so.
  Tensor mirrored(bool flip = true) const& { return Tensor(*this).mirrored(flip); }
  Tensor mirrored(bool flip = true) &&;

  /// The address of the first element of a CPU tensor. A mirrored one gives a copy of its present
  /// elements, which lasts as long as its storage and is only good for reading.
  void* data() const;
  /// The elements of a contiguous CPU tensor, whose dtype `T` must match.
  template <class T>
  std::span<T> elements() const {
    return {static_cast<T*>(checked_data(dtype_of<std::remove_const_t<T>>())),
            static_cast<size_t>(numel().value())};
  }

  /// Another view of the same storage. Nothing is checked; `as_strided` is the public form.
  Tensor restride(Shape sizes, Shape strides, Sym offset) const;

 private:
  struct Impl {
    std::shared_ptr<Storage> storage;
    DType dtype;
    Shape sizes;
    Shape strides;
    Sym offset;
    bool is_number = false;
    std::shared_ptr<const Structure> structure;
    bool is_mirrored = false;
  };

  const Impl& impl() const { return impl_ ? *impl_ : refuse_undefined(); }
  [[noreturn]] static const Impl& refuse_undefined();
  void* checked_data(DType expected) const;

  std::shared_ptr<const Impl> impl_;
};

/// The dtype and sizes, as "float32[2, 3]".
std::string describe(const Tensor& tensor);

/// A dimension in [0, rank); a negative one counts from the end. Rank 0 accepts 0 and -1.
int64_t wrap_dim(int64_t dim, int64_t rank);

}  // namespace wick

#pragma GCC visibility pop
