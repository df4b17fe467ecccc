#include "wick/runtime/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>

#include "wick/runtime/bytes.h"
#include "wick/runtime/exec/parallel.h"

namespace wick::runtime {
namespace {

constexpr int64_t piece_bytes = 128 << 10;

uint64_t share_of(std::string_view piece, int64_t number) {
  return XXH3_64bits(piece.data(), piece.size()) * (2 * number + 1);
}

}  // namespace

uint64_t checksum(const Buffer& bytes) {
  std::atomic<uint64_t> total = 0;
  parallel_for((bytes.size() + piece_bytes - 1) / piece_bytes, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      total += share_of(as_text(bytes).substr(i * piece_bytes, piece_bytes), i);
  });
  return total;
}

uint64_t checksum(std::span<const std::string_view> parts) {
  uint64_t total = 0;
  int64_t number = 0;
  std::string piece;
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const std::string_view taken = rest.substr(0, piece_bytes - piece.size());
      piece += taken;
      rest.remove_prefix(taken.size());
      if (piece.size() < piece_bytes) continue;
      total += share_of(piece, number++);
      piece.clear();
    }
  }
  return piece.empty() ? total : total + share_of(piece, number);
}

}  // namespace wick::runtime
