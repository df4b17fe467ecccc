#include "wick/formats/containers/crc32.h"

#include <libdeflate.h>
#include <zlib.h>

#include <vector>

#include "wick/runtime/exec/parallel.h"

namespace wick::formats {

// libdeflate reads at the speed of memory, several times as fast as zlib, but cannot join results.
uint32_t crc32(std::string_view bytes, uint32_t before) {
  constexpr size_t piece = 256 << 10;
  const auto piece_at = [&](size_t i) { return bytes.substr(i * piece, piece); };
  std::vector<uint32_t> sums((bytes.size() + piece - 1) / piece);
  runtime::parallel_for(std::ssize(sums), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const std::string_view part = piece_at(i);
      sums[i] = libdeflate_crc32(0, part.data(), part.size());
    }
  });
  uint32_t total = before;
  for (size_t i = 0; i < sums.size(); ++i)
    total = crc32_combine(total, sums[i], std::ssize(piece_at(i)));
  return total;
}

}  // namespace wick::formats
