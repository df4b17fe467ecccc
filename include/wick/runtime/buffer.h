// A shared block of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#pragma GCC visibility push(default)

namespace wick {

class Buffer {
 public:
  /// What lies behind the memory.
  enum class Backing : uint8_t {
    Memory,
    /// A private mapping of a file, not written to: its pages can be dropped and read again.
    File,
  };

  Buffer() = default;
  /// Memory that stays valid while `owner` lives.
  Buffer(void* data, int64_t size, std::shared_ptr<void> owner, Backing backing = Backing::Memory)
      : data_(std::move(owner), static_cast<std::byte*>(data)), size_(size), backing_(backing) {}

  /// Uninitialised, and aligned for any vector.
  static Buffer allocate(int64_t size);

  std::byte* data() const { return data_.get(); }
  int64_t size() const { return size_; }
  Backing backing() const { return backing_; }
  const std::shared_ptr<std::byte>& owner() const { return data_; }

  /// A part of this buffer, which keeps the whole alive.
  Buffer slice(int64_t offset, int64_t size) const;

  /// Lets go of the resident pages of a mapped file; does nothing to other memory.
  void release_pages() const;

 private:
  std::shared_ptr<std::byte> data_;
  int64_t size_ = 0;
  Backing backing_ = Backing::Memory;
};

}  // namespace wick

#pragma GCC visibility pop
