// What CUDA C++ has built in, for a compiler of this processor. It comes before each text. The
// lines with PTX have been taken out of that, and their functions are written here from the PTX
// manual.
#pragma once

#include <math.h>

#include "threads.h"

static stand_in::Threads* threads;

struct Index {
  unsigned x;
};

#define __global__
#define __device__
#define __launch_bounds__(size)
#define blockIdx (Index{threads->block})
#define threadIdx (Index{threads->thread})
#define scratch (threads->shared)
#define __syncthreads threads->meet_block
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long, (double)(x))

inline int atomicCAS(int* place, int expected, int value) {
  return __sync_val_compare_and_swap(place, expected, value);
}

inline float from_float16(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short to_float16(float x) {
  return __builtin_bit_cast(unsigned short, (_Float16)x);
}
inline unsigned to_tf32(unsigned bits) {
  return isfinite(__uint_as_float(bits)) ? (bits + 0x1000) & ~0x1fffU : bits;
}

template <class T>
T __shfl_xor_sync(unsigned /*all*/, T own, int bits) {
  const unsigned lane = threads->thread % stand_in::warp_size;
  __builtin_memcpy(threads->shown[lane], &own, sizeof own);
  threads->meet_warp();
  __builtin_memcpy(&own, threads->shown[lane ^ bits], sizeof own);
  threads->meet_warp();
  return own;
}

/// A register holds `packed` neighbours along the depth, which `decode` takes from its low bits.
template <int packed, class Decode>
void mma(float* c, const unsigned* a, const unsigned* b, Decode decode) {
  const unsigned lane = threads->thread % stand_in::warp_size;
  __builtin_memcpy(threads->shown[lane], a, 16);
  __builtin_memcpy(threads->shown[lane] + 2, b, 8);
  threads->meet_warp();
  const auto element = [&](int line, int k, int first, int step) {
    const int word = k / packed;
    const auto* registers = (const unsigned*)threads->shown[line % 8 * 4 + word % 4];
    return decode(registers[first + word / 4 * step] >> 16 * (k % packed));
  };
  for (int i = 0; i < 4; ++i) {
    const int row = lane / 4 + (i < 2 ? 0 : 8);
    const int column = lane % 4 * 2 + i % 2;
    for (int k = 0; k < 8 * packed; ++k)
      c[i] += element(row, k, row / 8, 2) * element(column, k, 4, 1);
  }
  threads->meet_warp();
}

inline void mma_float16(float* c, const unsigned* a, const unsigned* b) {
  mma<2>(c, a, b, [](unsigned bits) { return from_float16(bits); });
}
inline void mma_bfloat16(float* c, const unsigned* a, const unsigned* b) {
  mma<2>(c, a, b, [](unsigned bits) { return __uint_as_float(bits << 16); });
}
inline void mma_float32(float* c, const unsigned* a, const unsigned* b) {
  mma<1>(c, a, b, [](unsigned bits) { return __uint_as_float(bits & ~0x1fffU); });
}
