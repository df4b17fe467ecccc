#include "wick/runtime/plan/file.h"

#include <array>

#include "wick/runtime/bytes.h"
#include "wick/runtime/checksum.h"

namespace wick::runtime {
namespace {

/// A transfer as text changes one of its bytes.
constexpr std::string_view signature = "\x89wick\r\n\x1a";
/// The signature, the version, the size and the checksum, which covers all that follows.
constexpr int64_t unchecked_bytes = 32;
constexpr int64_t alignment = 64;
constexpr size_t compared_first = 4096;

int64_t aligned(int64_t offset) { return (offset + alignment - 1) / alignment * alignment; }

}  // namespace

bool is_compiled_file(const Buffer& file) { return as_text(file).starts_with(signature); }

Buffer checked_root(const Buffer& file) {
  check(is_compiled_file(file), "expected a file written by `wick compile`{}",
        as_text(file).starts_with("PK") ? ", but got a zip archive, which `load` opens" : "");
  ByteReader header(as_text(file), signature.size());
  const auto version = header.read<uint64_t>();
  check(version > 0, "is damaged: it has the format version 0");
  check<UnsupportedError>(version <= format_version,
                          "has the format version {}, but wick " WICK_VERSION
                          " reads only up to {}",
                          version, format_version);
  const auto size = header.read<int64_t>();
  check(size == file.size(), "is cut short or damaged: expected {} bytes, but got {}", size,
        file.size());
  const auto sum = header.read<uint64_t>();
  check(sum == checksum(file.slice(unchecked_bytes, size - unchecked_bytes)),
        "is damaged: its checksum does not match");
  const auto offset = header.read<int64_t>();
  return file.slice(offset, header.read<int64_t>());
}

int64_t FileWriter::add(const Buffer& block) {
  if (block.size() == 0) return 0;
  const std::string_view bytes = as_text(block);
  std::vector<size_t>& alike = by_beginning_[bytes.substr(0, compared_first)];
  for (const size_t position : alike) {
    const auto& [earlier, offset] = blocks_[position];
    const bool is_itself = earlier.data() == block.data() && earlier.size() >= block.size();
    if (is_itself || as_text(earlier).starts_with(bytes)) return offset;
  }
  alike.push_back(blocks_.size());
  const int64_t end = blocks_.empty() ? 1 : blocks_.back().offset + blocks_.back().bytes.size();
  blocks_.push_back({block, aligned(end)});
  return blocks_.back().offset;
}

std::vector<std::string_view> FileWriter::finish(const Buffer& root) {
  static constexpr std::array<char, alignment> zeros{};
  const std::string place = to_bytes(add(root)) + to_bytes(root.size());
  std::vector<std::string_view> parts{place};
  int64_t size = unchecked_bytes + std::ssize(place);
  for (const auto& [bytes, offset] : blocks_) {
    parts.emplace_back(zeros.data(), offset - size);
    parts.push_back(as_text(bytes));
    size = offset + bytes.size();
  }
  header_ = std::string(signature) + to_bytes(format_version) + to_bytes(size) +
            to_bytes(checksum(parts)) + place;
  parts[0] = header_;
  return parts;
}

}  // namespace wick::runtime
