// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011).
#pragma once

#include <cstdint>

namespace wick::ir::philox {

/// The first two output words for the counter (index, offset) and the key `seed`. `Word` is any
/// unsigned 64-bit type, so that this one text serves both plain integers and generated code. Bits
/// above a word's 32 are left to rot until a multiplication needs them clean.
template <class Word, class Constant>
Word generate(Word seed, Word offset, Word index, const Constant& constant) {
  const Word half = constant(32);
  const Word low = constant(0xffffffff);
  Word x0 = index;
  Word x1 = index >> half;
  Word x2 = offset;
  Word x3 = offset >> half;
  for (uint64_t round = 0; round < 10; ++round) {
    const Word first = (x0 & low) * constant(0xd2511f53);
    const Word second = (x2 & low) * constant(0xcd9e8d57);
    x0 = (second >> half) ^ x1 ^ (seed + constant(round * 0x9e3779b9));
    x2 = (first >> half) ^ x3 ^ ((seed >> half) + constant(round * 0xbb67ae85));
    x1 = second;
    x3 = first;
  }
  return (x1 << half) | (x0 & low);
}

}  // namespace wick::ir::philox
