// The loops with the vectors that every processor has, and the choice of wider ones.
#include "wick/base/settings.h"
#include "wick/platform/fork.h"
#include "wick/runtime/host/simd/all_loops.h"

namespace wick::simd {

const Loops& chosen_loops() {
  static Lazy<Loops> chosen;
  return chosen.get([] {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        setting("WICK_CPU") != "sse2")
      return avx2_loops();
#endif
    return loops_for<16>();
  });
}

}  // namespace wick::simd
