#include "wick/runtime/exec/group.h"

#include <algorithm>
#include <mutex>

#include "wick/runtime/exec/budget.h"
#include "wick/runtime/exec/interruption.h"
#include "wick/runtime/exec/parallel.h"
#include "wick/runtime/exec/profile.h"
#include "wick/runtime/exec/run.h"
#include "wick/runtime/threads.h"

namespace wick::runtime {
namespace {

// Tiles for each thread. A call can be stopped between such rounds.
constexpr int64_t round_tiles = 256;

void run_round(const Group& group, std::span<void* const> arrays, const sym::Bindings& outside,
               int64_t first, int64_t tiles) {
  std::mutex reporting;
  std::exception_ptr error;
  int64_t reported_by = group.tiles;
  parallel_for(tiles, 1, [&](int64_t begin, int64_t end) {
    const Profile::Pause as_one_step;
    const InterruptionPoint::Pause others_are_running;
    const Budget tiles_fit_in_cache(std::nullopt);
    sym::Bindings bindings = outside;
    for (int64_t tile = first + begin; tile < first + end; ++tile) {
      for (size_t i = 0; i < group.symbols.size(); ++i)
        bindings.bind(group.symbols[i], group.values[tile * group.symbols.size() + i]);
      try {
        run(*group.plan, arrays, bindings);
      } catch (...) {
        const std::scoped_lock lock(reporting);
        if (tile < reported_by)
          std::tie(error, reported_by) = std::pair(std::current_exception(), tile);
        return;
      }
    }
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace

void run_group(const Group& group, std::span<void* const> arrays, const sym::Bindings& outside) {
  const int64_t each = round_tiles * num_threads();
  InterruptionPoint allow_interruption;
  for (int64_t first = 0; first < group.tiles; first += each) {
    allow_interruption();
    run_round(group, arrays, outside, first, std::min(each, group.tiles - first));
  }
}

}  // namespace wick::runtime
