// What `torch.save` writes: a zip with one pickle, and an entry for each storage.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "wick/formats/containers/pickle.h"
#include "wick/formats/containers/zip.h"
#include "wick/tensor/tensor.h"

namespace wick::formats {

/// A pickled tensor of a subclass that has no elements of its own, only attributes.
struct Wrapper {
  /// Nothing for any other object.
  static std::optional<Wrapper> of(const Pickled& object);

  /// Null if there is no such attribute.
  const Pickled* find(std::string_view attribute) const;

  /// The class.
  std::string_view module;
  std::string_view name;
  const Pickled* attributes;
};

class TorchFile {
 public:
  explicit TorchFile(Buffer data);

  const Pickled& root() const { return pickle_.root(); }

  /// Whether the object is a call of one of PyTorch's functions that make tensors.
  static bool is_tensor(const Pickled& object);
  /// Only plain tensors and parameters can be read. Those that were saved on one storage share one.
  /// float8 comes as its bits.
  Tensor tensor(const Pickled& object, Checksum checksum = Checksum::Verify);

 private:
  std::shared_ptr<Storage> storage(std::string_view key, Checksum checksum);

  Zip zip_;
  std::string folder_;
  Pickle pickle_;
  std::map<std::string_view, std::shared_ptr<Storage>> storages_;
};

/// Refuses an archive of PyTorch's whose tensors were written by a big-endian machine.
void check_byte_order(const Zip& zip, const std::string& folder);

/// For a tensor whose elements were not saved.
[[noreturn]] void refuse_meta_tensor();

}  // namespace wick::formats
