#include "wick/formats/containers/zip.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "wick/formats/containers/crc32.h"
#include "wick/formats/containers/zip_records.h"
#include "wick/runtime/bytes.h"

namespace wick::formats {
namespace {

using namespace zip;

/// What `torch.save` records for every entry after `set_crc32_options(False)`.
constexpr uint32_t no_checksum = 0;

ByteReader open_record(ByteReader reader, std::string_view signature) {
  const int64_t offset = reader.position();
  check(reader.take(signature.size()) == signature, "is damaged: no zip record at offset {}",
        offset);
  return reader;
}

struct Directory {
  uint64_t count;
  uint64_t offset;
};

Directory find_directory(std::string_view data) {
  constexpr size_t end_size = 22;
  constexpr size_t longest_comment = 65535;
  constexpr size_t locator_size = 20;
  const size_t tail = data.size() - std::min(data.size(), end_size + longest_comment);
  const size_t found = data.substr(tail).rfind(end_signature);
  check(found != std::string_view::npos && tail + found + end_size <= data.size(),
        "is cut short: the zip directory at its end is missing");
  const size_t end = tail + found;

  if (end >= locator_size && data.substr(end - locator_size).starts_with(locator64_signature)) {
    const auto offset = ByteReader(data, end - locator_size + 8).read<uint64_t>();
    ByteReader record = open_record(ByteReader(data, offset), end64_signature);
    record.take(28);  // Its size, versions, and fields for archives that span disks.
    const auto count = record.read<uint64_t>();
    record.take(8);  // The directory's size.
    return {count, record.read<uint64_t>()};
  }
  ByteReader record(data, end + 10);
  const auto count = record.read<uint16_t>();
  record.take(4);  // The directory's size.
  return {count, record.read<uint32_t>()};
}

void widen_fields(std::string_view extensions, const std::array<uint64_t*, 3>& fields) {
  for (ByteReader reader(extensions); reader.remaining() >= 4;) {
    const auto id = reader.read<uint16_t>();
    ByteReader body(reader.take(reader.read<uint16_t>()));
    if (id != zip64_extension) continue;
    for (uint64_t* field : fields) {
      if (*field == widened) *field = body.read<uint64_t>();
    }
  }
}

Buffer inflate_entry(std::string_view stored, uint64_t size) {
  constexpr uint64_t best_deflate_ratio = 1032;
  check(size / best_deflate_ratio <= stored.size(), "is damaged: {} bytes cannot inflate to {}",
        stored.size(), size);
  Buffer result = Buffer::allocate(static_cast<int64_t>(size));
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  check(libdeflate_deflate_decompress(inflater.get(), stored.data(), stored.size(), result.data(),
                                      size, nullptr) == LIBDEFLATE_SUCCESS,
        "is damaged: it does not inflate to its recorded size");
  return result;
}

void verify(const Buffer& contents, uint32_t recorded) {
  if (recorded == no_checksum) return;
  const uint32_t actual = crc32(as_text(contents));
  contents.release_pages();  // Else all of an embedding table would be resident, used or not.
  check(actual == recorded, "is damaged: expected the checksum {:08x}, but its bytes give {:08x}",
        recorded, actual);
}

}  // namespace

bool Zip::recognises(const Buffer& data) {
  return as_text(data).starts_with(local_signature) || as_text(data).starts_with(end_signature);
}

Zip::Zip(Buffer data) : data_(std::move(data)) {
  check(recognises(data_), "is not a zip archive");
  const Directory directory = find_directory(as_text(data_));
  ByteReader reader(as_text(data_), directory.offset);
  uint64_t unclaimed = data_.size();
  for (uint64_t i = 0; i < directory.count; ++i) {
    reader = open_record(reader, central_signature);
    Entry entry{};
    reader.take(4);  // Versions.
    entry.flags = reader.read<uint16_t>();
    entry.method = reader.read<uint16_t>();
    reader.take(4);  // Time and date.
    entry.checksum = reader.read<uint32_t>();
    entry.stored_size = reader.read<uint32_t>();
    entry.size = reader.read<uint32_t>();
    const auto name_size = reader.read<uint16_t>();
    const auto extensions_size = reader.read<uint16_t>();
    const auto comment_size = reader.read<uint16_t>();
    reader.take(8);  // Disk number and attributes.
    entry.header_offset = reader.read<uint32_t>();
    std::string name(reader.take(name_size));
    std::ranges::replace(name, '\\', '/');  // As some of Windows' tools write them.
    widen_fields(reader.take(extensions_size),
                 {&entry.size, &entry.stored_size, &entry.header_offset});
    reader.take(comment_size);
    // Else one compressed stream could be inflated any number of times.
    check(entry.stored_size <= unclaimed, "is damaged: its entries hold more bytes than it has");
    unclaimed -= entry.stored_size;
    entries_.insert_or_assign(std::move(name), entry);
  }
}

std::vector<std::string_view> Zip::names() const {
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

std::optional<std::string> Zip::folder_of(std::string_view file_name) const {
  std::optional<std::string> shortest;
  for (const auto& [name, entry] : entries_) {
    if (!name.ends_with(file_name)) continue;
    const std::string_view folder =
        std::string_view(name).substr(0, name.size() - file_name.size());
    const bool whole_name = folder.empty() || folder.ends_with('/');
    if (whole_name && (!shortest || folder.size() < shortest->size())) shortest = folder;
  }
  return shortest;
}

Buffer Zip::read(std::string_view name, Checksum checksum) const {
  const Entry& entry = at(name);
  return within(name, [&] {
    Buffer data = contents(entry);
    if (checksum == Checksum::Verify) verify(data, entry.checksum);
    return data;
  });
}

Buffer Zip::read_nested(std::string_view name) const {
  const Entry& entry = at(name);
  return within(name, [&] {
    Buffer data = contents(entry);
    if (!recognises(data) || !Zip(data).has_checksums()) verify(data, entry.checksum);
    return data;
  });
}

const Zip::Entry& Zip::at(std::string_view name) const {
  const auto found = entries_.find(name);
  check(found != entries_.end(), "the entry '{}' is missing", name);
  return found->second;
}

bool Zip::has_checksums() const {
  return std::ranges::all_of(entries_, [](const auto& named) {
    return named.second.size == 0 || named.second.checksum != no_checksum;
  });
}

Buffer Zip::contents(const Entry& entry) const {
  check<UnsupportedError>((entry.flags & encrypted_flag) == 0, "is encrypted");
  // The local header has lengths of its own: PyTorch pads it to align the data.
  ByteReader reader = open_record(ByteReader(as_text(data_), entry.header_offset), local_signature);
  reader.take(22);
  const uint64_t name_size = reader.read<uint16_t>();
  reader.take(name_size + reader.read<uint16_t>());
  const int64_t offset = reader.position();
  const std::string_view stored = reader.take(entry.stored_size);

  if (entry.method == stored_method) return data_.slice(offset, std::ssize(stored));
  check<UnsupportedError>(entry.method == deflate_method,
                          "expected a stored or deflated entry, but got compression method {}",
                          entry.method);
  return inflate_entry(stored, entry.size);
}

}  // namespace wick::formats
