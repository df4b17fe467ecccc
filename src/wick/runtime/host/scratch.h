// Working memory for a host routine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace wick::runtime {

/// Uninitialised, and aligned to a cache line. A small one lies on the stack.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count) {
    const size_t bytes = count * sizeof(T);
    if (bytes <= sizeof local_) return;
    size_t room = bytes + line;
    heap_ = std::make_unique_for_overwrite<std::byte[]>(room);
    data_ = heap_.get();
    std::align(line, bytes, data_, room);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  T* data() const { return static_cast<T*>(data_); }
  T& operator[](int64_t i) const { return data()[i]; }

 private:
  static constexpr size_t line = 64;

  alignas(line) std::byte local_[2048];
  std::unique_ptr<std::byte[]> heap_;
  void* data_ = local_;
};

}  // namespace wick::runtime
