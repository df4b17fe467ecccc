#include "wick/runtime/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <atomic>

#include "wick/runtime/threads.h"

namespace wick::runtime {

uint64_t checksum(const Buffer& bytes) {
  constexpr int64_t piece = 128 << 10;
  std::atomic<uint64_t> total = 0;
  parallel_for((bytes.size() + piece - 1) / piece, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      total += XXH3_64bits(bytes.data() + i * piece, std::min(piece, bytes.size() - i * piece)) *
               (2 * i + 1);
  });
  return total;
}

}  // namespace wick::runtime
