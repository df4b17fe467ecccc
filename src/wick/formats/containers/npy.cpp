#include "wick/formats/npy.h"

#include <algorithm>
#include <array>
#include <deque>
#include <optional>

#include "wick/base/excerpt.h"
#include "wick/formats/containers/scanner.h"
#include "wick/formats/containers/zip.h"
#include "wick/formats/containers/zip_writer.h"
#include "wick/formats/file.h"
#include "wick/runtime/bytes.h"

namespace wick::formats {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::string_view extension = ".npy";

/// NumPy's kind and size, as "f4". It has no bfloat16.
std::optional<std::string> type_code(DType dtype) {
  if (dtype == DType::BFloat16) return std::nullopt;
  const char kind = is_integer(dtype) && is_unsigned(dtype) ? 'u' : "bifc"[category(dtype)];
  return fmt::format("{}{}", kind, size_of(dtype));
}

struct Header {
  DType dtype = DType::Bool;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<int64_t> sizes;
};

DType parse_type(std::string_view description) {
  const size_t start = std::min(description.find_first_not_of("<>|="), description.size());
  for (int i = 0; i < dtype_count; ++i) {
    if (type_code(static_cast<DType>(i)) == description.substr(start)) return static_cast<DType>(i);
  }
  fail<UnsupportedError>("expected an array of numbers, but got the dtype '{}'",
                         excerpt(description));
}

/// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
Header parse_header(std::string_view text) {
  Header header;
  Scanner scanner(text);
  scanner.expect("{");
  for (int field = 0; field < 3; ++field) {
    const std::string_view key = scanner.string();
    scanner.expect(":");
    if (key == "descr") {
      check<UnsupportedError>(!scanner.accept("["),
                              "expected an array of numbers, but got one of records");
      const std::string_view description = scanner.string();
      header.dtype = parse_type(description);
      header.big_endian = description.starts_with('>');
    } else if (key == "fortran_order") {
      header.fortran_order = scanner.name() == "True";
    } else {
      check(key == "shape", "has the unknown header field '{}'", excerpt(key));
      for (scanner.expect("("); !scanner.accept(")"); scanner.accept(",")) {
        header.sizes.push_back(scanner.integer());
        scanner.accept("L");  // As Python 2 wrote integers.
      }
    }
    scanner.accept(",");
  }
  scanner.expect("}");
  return header;
}

Buffer swap_bytes(const Buffer& data, int64_t width) {
  Buffer swapped = copy_bytes(as_text(data));
  for (int64_t start = 0; start + width <= swapped.size(); start += width) {
    std::reverse(swapped.data() + start, swapped.data() + start + width);
  }
  return swapped;
}

Shape reversed(const Shape& shape) { return {shape.rbegin(), shape.rend()}; }

/// All that comes before the elements.
std::string preamble(const Tensor& tensor) {
  const std::optional<std::string> code = type_code(tensor.dtype());
  if (!code) fail("NumPy's files cannot hold {}; use .safetensors", tensor.dtype());
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}",
                                   *code, join(tensor.sizes()), tensor.dim() == 1 ? "," : "");
  constexpr std::string_view version{"\1\0", 2};
  constexpr size_t alignment = 64;
  const size_t used = magic.size() + version.size() + sizeof(uint16_t) + header.size();
  header += std::string(alignment - 1 - used % alignment, ' ') + '\n';
  return fmt::format("{}{}{}{}", magic, version, to_bytes<uint16_t>(header.size()), header);
}

}  // namespace

bool is_npy(const Buffer& data) { return as_text(data).starts_with(magic); }

Tensor parse_npy(const Buffer& data) {
  check(is_npy(data), "is not a .npy file");
  ByteReader reader(as_text(data), magic.size());
  const int major_version = reader.read<uint8_t>();
  reader.take(1);
  check<UnsupportedError>(major_version >= 1 && major_version <= 3,
                          "expected .npy version 1, 2 or 3, but got {}", major_version);
  Header header = parse_header(
      reader.take(major_version == 1 ? reader.read<uint16_t>() : reader.read<uint32_t>()));

  const int64_t size =
      std::min(data.size() - reader.position(), checked_bytes(header.dtype, header.sizes));
  Buffer elements = data.slice(reader.position(), size);
  if (header.big_endian) elements = swap_bytes(elements, size_of(real_type(header.dtype)));
  if (!header.fortran_order) return dense_tensor(elements, header.dtype, header.sizes);
  std::ranges::reverse(header.sizes);
  const Tensor transposed = dense_tensor(elements, header.dtype, header.sizes);
  return transposed.restride(reversed(transposed.sizes()), reversed(transposed.strides()), 0);
}

NamedTensors parse_npz(const Buffer& data) {
  const Zip zip(data);
  NamedTensors tensors;
  for (const std::string_view name : zip.names()) {
    if (!name.ends_with(extension)) continue;
    const Buffer entry = with_brief_errors([&] { return zip.read(name); });
    tensors.emplace_back(name.substr(0, name.size() - extension.size()),
                         within(excerpt(name), [&] { return parse_npy(entry); }));
  }
  return tensors;
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const std::string start = preamble(tensor);
  const Buffer elements = dense_bytes(tensor);
  write_file(path, std::array<std::string_view, 2>{start, as_text(elements)});
}

void write_npz(const std::filesystem::path& path, const NamedTensors& tensors) {
  std::deque<std::string> starts;
  std::vector<Buffer> elements;
  std::vector<ZipEntry> entries;
  for (const auto& named : tensors) {
    starts.push_back(within(named.first, [&] { return preamble(named.second); }));
    elements.push_back(dense_bytes(named.second));
    entries.push_back(
        {named.first + std::string(extension), {starts.back(), as_text(elements.back())}});
  }
  write_zip(path, entries);
}

}  // namespace wick::formats
