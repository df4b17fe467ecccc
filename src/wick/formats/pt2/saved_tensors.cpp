#include "wick/formats/pt2/saved_tensors.h"

#include <algorithm>

#include "wick/formats/pt2/program_json.h"
#include "wick/formats/stored_tensor.h"
#include "wick/runtime/bytes.h"

namespace wick::formats {

void SavedTensors::add(const std::string& entry) {
  if (!zip_.contains(entry)) return;
  const Buffer data = zip_.read_nested(entry);
  if (data.size() == 0) return;
  within(entry, [&] {
    if (entry.ends_with(".json")) {
      const std::string folder = entry.substr(0, entry.rfind('/') + 1);
      tables_.push_back(std::make_unique<const Json>(Json::parse(as_text(data))));
      for (const auto& [name, record] : (*tables_.back())["config"].object())
        places_.emplace(name, InTable{folder, &record});
    } else {
      TorchFile& file = pickles_.try_emplace(entry, data).first->second;
      for (const auto& [name, object] : file.root().entries)
        places_.emplace(name->text, InPickle{&file, object});
    }
  });
}

Tensor SavedTensors::read(const std::string& name, Checksum checksum) {
  const Place place = find(name);
  if (const auto* pickled = std::get_if<InPickle>(&place))
    return pickled->file->tensor(*pickled->object, checksum);
  return read_raw(std::get<InTable>(place), checksum);
}

std::optional<Wrapper> SavedTensors::wrapper(const std::string& name) {
  if (!places_.contains(name)) return std::nullopt;
  const Place place = find(name);
  const auto* pickled = std::get_if<InPickle>(&place);
  return pickled == nullptr ? std::nullopt : Wrapper::of(*pickled->object);
}

std::string SavedTensors::add_inner(const std::string& name, const std::string& attribute) {
  const std::optional<Wrapper> outer = wrapper(name);
  const Pickled* inner = outer ? outer->find(attribute) : nullptr;
  check(inner != nullptr && TorchFile::is_tensor(*inner), "has no inner tensor named '{}'",
        attribute);
  std::string inner_name = name + "." + attribute;
  places_.emplace(inner_name, InPickle{std::get<InPickle>(find(name)).file, inner});
  return inner_name;
}

SavedTensors::Place SavedTensors::find(const std::string& name) {
  const auto found = places_.find(name);
  check(found != places_.end(), "is missing from the archive");
  const auto* listed = std::get_if<InTable>(&found->second);
  if (listed == nullptr || !(*listed->record)["use_pickle"].boolean()) return found->second;
  TorchFile& file = pickle(listed->entry());
  return InPickle{&file, &file.root()};
}

TorchFile& SavedTensors::pickle(const std::string& entry) {
  if (const auto found = pickles_.find(entry); found != pickles_.end()) return found->second;
  return pickles_.try_emplace(entry, zip_.read_nested(entry)).first->second;
}

Tensor SavedTensors::read_raw(const InTable& place, Checksum checksum) {
  const Json& description = (*place.record)["tensor_meta"];
  const auto integers = [&](std::string_view field) {
    std::vector<int64_t> values;
    for (const Json& item : description[field].array()) {
      if (item.find("as_expr") != nullptr) refuse_meta_tensor();
      values.push_back(item["as_int"].integer());
    }
    return values;
  };
  const std::vector<int64_t> sizes = integers("sizes");
  std::shared_ptr<Storage>& storage = storages_[place.entry()];
  if (!storage) storage = storage_of(zip_.read(place.entry(), checksum));
  if (storage->bytes.is(0) && std::ranges::count(sizes, 0) == 0) refuse_meta_tensor();
  return checked_view(storage, weight_dtype(description), sizes, integers("strides"),
                      description["storage_offset"]["as_int"].integer());
}

}  // namespace wick::formats
