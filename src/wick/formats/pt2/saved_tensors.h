// The tensors that an archive holds, by name. Each is read only when it is asked for.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "wick/formats/containers/json.h"
#include "wick/formats/containers/torch_file.h"

namespace wick::formats {

class SavedTensors {
 public:
  explicit SavedTensors(const Zip& zip) : zip_(zip) {}

  /// Takes in a pickled dict, or a JSON table of files that lie beside it, if the entry exists.
  void add(const std::string& entry);

  /// Tensors that share a storage are held to its checksum only if the first to be read is.
  Tensor read(const std::string& name, Checksum checksum);

  /// What the tensor is, if it is of a subclass that only wraps others.
  std::optional<Wrapper> wrapper(const std::string& name);
  /// Makes a tensor inside such a one readable, and returns its name: "linear.weight.scale".
  std::string add_inner(const std::string& name, const std::string& attribute);

 private:
  struct InPickle {
    TorchFile* file;
    const Pickled* object;
  };
  struct InTable {
    std::string folder;
    const Json* record;

    std::string entry() const { return folder + (*record)["path_name"].string(); }
  };
  using Place = std::variant<InPickle, InTable>;

  /// A table's record of a pickle gives way to the object in that.
  Place find(const std::string& name);
  TorchFile& pickle(const std::string& entry);
  Tensor read_raw(const InTable& place, Checksum checksum);

  const Zip& zip_;
  std::unordered_map<std::string, Place> places_;
  std::vector<std::unique_ptr<const Json>> tables_;
  /// By entry, so that none is inflated twice.
  std::unordered_map<std::string, std::shared_ptr<Storage>> storages_;
  std::unordered_map<std::string, TorchFile> pickles_;
};

}  // namespace wick::formats
