#include "wick/formats/containers/torch_file.h"

#include <array>

#include "wick/base/limits.h"
#include "wick/formats/containers/dtype_names.h"
#include "wick/formats/stored_tensor.h"
#include "wick/runtime/bytes.h"

namespace wick::formats {
namespace {

using Kind = Pickled::Kind;

constexpr std::array<std::pair<std::string_view, DType>, 12> storage_classes{{
    {"BoolStorage", DType::Bool},
    {"ByteStorage", DType::UInt8},
    {"CharStorage", DType::Int8},
    {"ShortStorage", DType::Int16},
    {"IntStorage", DType::Int32},
    {"LongStorage", DType::Int64},
    {"HalfStorage", DType::Float16},
    {"BFloat16Storage", DType::BFloat16},
    {"FloatStorage", DType::Float32},
    {"DoubleStorage", DType::Float64},
    {"ComplexFloatStorage", DType::Complex64},
    {"ComplexDoubleStorage", DType::Complex128},
}};

const Pickled& item(const Pickled& tuple, size_t index, Kind kind) {
  check(index < tuple.items.size() && tuple.items[index]->kind == kind,
        "a pickled tensor is damaged");
  return *tuple.items[index];
}

std::vector<int64_t> integers(const Pickled& tuple) {
  std::vector<int64_t> values(tuple.items.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = item(tuple, i, Kind::Integer).integer;
  return values;
}

/// From a class such as `torch.FloatStorage`, or a dtype such as `torch.uint16`.
DType dtype_named(std::string_view name) {
  for (const auto& [storage_class, dtype] : storage_classes) {
    if (storage_class == name) return dtype;
  }
  if (const std::optional<DType> dtype = held_dtype(name)) return *dtype;
  fail<UnsupportedError>("tensors of torch.{} are not supported", name);
}

/// The call that makes the tensor inside a parameter, or else the object itself.
const Pickled& without_parameter(const Pickled& object) {
  const std::string_view outer = object.callee->text;
  const bool is_parameter =
      outer == "_rebuild_parameter" || outer == "_rebuild_parameter_with_state";
  return is_parameter ? item(*object.arguments, 0, Kind::Instance) : object;
}

/// It takes (function, class, arguments, attributes).
constexpr std::string_view with_attributes = "_rebuild_from_type_v2";

/// The call that makes the tensor inside a parameter, or inside a tensor with Python attributes.
std::pair<const Pickled&, const Pickled&> unwrap(const Pickled& object) {
  const Pickled& call = without_parameter(object);
  if (call.callee->text != with_attributes) return {*call.callee, *call.arguments};
  const Pickled& type = item(*call.arguments, 1, Kind::Global);
  check<UnsupportedError>(type.module == "torch" && type.text == "Tensor",
                          "the tensor subclass {}.{} is not supported", type.module, type.text);
  return {item(*call.arguments, 0, Kind::Global), item(*call.arguments, 2, Kind::Tuple)};
}

std::string pickle_folder(const Zip& zip) {
  if (std::optional<std::string> folder = zip.folder_of("data.pkl")) return *folder;
  fail("the entry 'data.pkl' is missing");
}

}  // namespace

std::optional<Wrapper> Wrapper::of(const Pickled& object) {
  if (!TorchFile::is_tensor(object)) return std::nullopt;
  const Pickled& call = without_parameter(object);
  if (call.callee->text != with_attributes ||
      item(*call.arguments, 0, Kind::Global).text != "_rebuild_wrapper_subclass")
    return std::nullopt;
  const Pickled& type = item(*call.arguments, 1, Kind::Global);
  const Pickled& attributes = item(*call.arguments, 3, Kind::Dict);
  check(std::ssize(attributes.entries) <= limits::subclass_attributes,
        "expected a tensor subclass with at most {} attributes, but got {}",
        limits::subclass_attributes, attributes.entries.size());
  return Wrapper{type.module, type.text, &attributes};
}

const Pickled* Wrapper::find(std::string_view attribute) const {
  for (const auto& [key, value] : attributes->entries) {
    if (key->kind == Kind::String && key->text == attribute) return value;
  }
  return nullptr;
}

TorchFile::TorchFile(Buffer data)
    : zip_(std::move(data)),
      folder_(pickle_folder(zip_)),
      pickle_(zip_.read(folder_ + "data.pkl")) {
  check_byte_order(zip_, folder_);
}

bool TorchFile::is_tensor(const Pickled& object) {
  return object.kind == Kind::Instance && object.callee->module.starts_with("torch._") &&
         (object.callee->text.starts_with("_rebuild_") ||
          object.callee->text == "_reconstruct_fake_tensor");
}

Tensor TorchFile::tensor(const Pickled& object, Checksum checksum) {
  check<UnsupportedError>(is_tensor(object), "expected a tensor, but got another Python object");
  const auto [function, arguments] = unwrap(object);
  const std::string_view constructor = function.text;
  if (constructor == "_rebuild_meta_tensor_no_storage" ||
      constructor == "_reconstruct_fake_tensor") {
    refuse_meta_tensor();
  }
  const bool names_dtype = constructor == "_rebuild_tensor_v3";
  check<UnsupportedError>(names_dtype || constructor == "_rebuild_tensor_v2",
                          "expected a plain dense tensor, but got one made by {}.{}",
                          function.module, constructor);

  // (storage, offset, sizes, strides, requires_grad, hooks[, dtype][, flags])
  // ("storage", class, key, device, count)
  const Pickled& source = *item(arguments, 0, Kind::External).arguments;
  const Pickled& type =
      names_dtype ? item(arguments, 6, Kind::Global) : item(source, 1, Kind::Global);
  const Pickled& last = *arguments.items.back();
  check<UnsupportedError>(last.kind != Kind::Dict || last.entries.empty(),
                          "is conjugated or negated lazily; call resolve_conj() and resolve_neg() "
                          "on it before exporting");
  return checked_view(storage(item(source, 2, Kind::String).text, checksum), dtype_named(type.text),
                      integers(item(arguments, 2, Kind::Tuple)),
                      integers(item(arguments, 3, Kind::Tuple)),
                      item(arguments, 1, Kind::Integer).integer);
}

std::shared_ptr<Storage> TorchFile::storage(std::string_view key, Checksum checksum) {
  std::shared_ptr<Storage>& storage = storages_[key];
  if (!storage) storage = storage_of(zip_.read(fmt::format("{}data/{}", folder_, key), checksum));
  return storage;
}

void check_byte_order(const Zip& zip, const std::string& folder) {
  const std::string name = folder + "byteorder";
  check<UnsupportedError>(!zip.contains(name) || as_text(zip.read(name)) != "big",
                          "was written on a big-endian machine");
}

void refuse_meta_tensor() {
  fail("has no values, since it was a meta or fake tensor; export the model with real ones");
}

}  // namespace wick::formats
