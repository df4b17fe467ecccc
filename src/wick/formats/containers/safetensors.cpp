#include "wick/formats/safetensors.h"

#include <algorithm>
#include <array>
#include <set>

#include "wick/base/excerpt.h"
#include "wick/formats/containers/json.h"
#include "wick/formats/file.h"
#include "wick/runtime/bytes.h"

namespace wick::formats {
namespace {

using TypeCode = std::pair<std::string_view, DType>;
constexpr std::array<TypeCode, 14> type_codes{{
    {"BOOL", DType::Bool},
    {"U8", DType::UInt8},
    {"U16", DType::UInt16},
    {"U32", DType::UInt32},
    {"U64", DType::UInt64},
    {"I8", DType::Int8},
    {"I16", DType::Int16},
    {"I32", DType::Int32},
    {"I64", DType::Int64},
    {"F16", DType::Float16},
    {"BF16", DType::BFloat16},
    {"F32", DType::Float32},
    {"F64", DType::Float64},
    {"C64", DType::Complex64},
}};

/// The header's one key that names no tensor.
constexpr std::string_view metadata_key = "__metadata__";

Tensor parse_tensor(const Json& description, const Buffer& body) {
  const std::string_view code = description["dtype"].string();
  const auto* type = std::ranges::find(type_codes, code, &TypeCode::first);
  check<UnsupportedError>(type != type_codes.end(), "the dtype {} is not supported", excerpt(code));
  const std::vector<int64_t> span = description["data_offsets"].integers();
  check(span.size() == 2 && 0 <= span[0] && span[0] <= span[1] && span[1] <= body.size(),
        "the offsets {} do not lie in the file's {} bytes of data", excerpt(to_string(span)),
        body.size());
  return dense_tensor(body.slice(span[0], span[1] - span[0]), type->second,
                      description["shape"].integers());
}

}  // namespace

// The header's length comes first, and is small enough for its top bytes to be zero.
bool is_safetensors(const Buffer& data) {
  return data.size() > 8 && as_text(data).substr(6, 3) == std::string_view("\0\0{", 3);
}

NamedTensors parse_safetensors(const Buffer& data) {
  check(is_safetensors(data), "is not a .safetensors file");
  ByteReader reader(as_text(data));
  const Json header = Json::parse(reader.take(reader.read<uint64_t>()));
  const Buffer body = data.slice(reader.position(), data.size() - reader.position());
  NamedTensors tensors;
  int64_t unclaimed = body.size();
  for (const auto& entry : header.object()) {
    if (entry.first == metadata_key) continue;
    tensors.emplace_back(entry.first, within(excerpt(entry.first),
                                             [&] { return parse_tensor(entry.second, body); }));
    unclaimed -= tensors.back().second.storage()->bytes.value();
    check(unclaimed >= 0, "is damaged: its tensors overlap");
  }
  return tensors;
}

void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors) {
  // The format allows no gaps, so the widest dtypes go first to keep every tensor aligned.
  NamedTensors ordered = tensors;
  std::ranges::sort(ordered, {}, [](const auto& named) {
    return std::pair(-size_of(named.second.dtype()), std::string_view(named.first));
  });
  std::set<std::string_view> names;
  std::vector<std::string> entries;
  std::vector<Buffer> bodies;
  int64_t offset = 0;
  for (const auto& [name, tensor] : ordered) {
    const auto* type = std::ranges::find(type_codes, tensor.dtype(), &TypeCode::second);
    check(type != type_codes.end(), "'{}' is {}, which a .safetensors file cannot hold", name,
          tensor.dtype());
    check(name != metadata_key, "a .safetensors file cannot hold a tensor named '{}'", name);
    check(names.insert(name).second, "two tensors are named '{}'", name);
    const int64_t end = offset + bodies.emplace_back(dense_bytes(tensor)).size();
    entries.push_back(fmt::format(R"({}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})",
                                  json_quoted(name), type->first, tensor.sizes(), offset, end));
    offset = end;
  }
  std::string header = "{" + join(entries, ",") + "}";
  header.resize((header.size() + 7) / 8 * 8, ' ');

  const std::string length = to_bytes<uint64_t>(header.size());
  std::vector<std::string_view> parts{length, header};
  for (const Buffer& body : bodies) parts.push_back(as_text(body));
  write_file(path, parts);
}

}  // namespace wick::formats
