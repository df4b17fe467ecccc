#include "wick/runtime/stats.h"

#include "wick/runtime/counters.h"

namespace wick {

runtime::Counters& runtime::counters() {
  static Counters totals;
  return totals;
}

Stats stats() {
  const runtime::Counters& totals = runtime::counters();
  return {totals.kernels_built, totals.launches, totals.bytes_allocated};
}

}  // namespace wick
