// The loops with AVX2. A pragma, unlike a compiler's flag, leaves the standard library's inline
// functions as any processor runs them, so all that the loops include must come before it.
#include "wick/runtime/host/simd/loops.h"

#ifdef __x86_64__

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#include "wick/runtime/host/simd/all_loops.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

wick::simd::Loops wick::simd::avx2_loops() { return loops_for<32>(); }

#endif
