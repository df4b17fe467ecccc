#include <algorithm>

#include "wick/compiler/passes.h"

namespace wick::compiler {

void plan_memory(runtime::Plan& plan) {
  std::vector<size_t> last_use(plan.arrays.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (const runtime::ArrayId array : plan.steps[i].arrays) last_use[array] = i;
  }
  struct Block {
    int64_t bytes;
    /// The last step that uses its present array.
    size_t busy_until;
  };
  std::vector<Block> blocks;
  std::vector<bool> placed(plan.arrays.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (const runtime::ArrayId id : plan.steps[i].writes()) {
      runtime::Array& array = plan.arrays[id];
      if (array.kind != runtime::Array::Kind::Temporary || placed[id]) continue;
      placed[id] = true;
      // The free block nearest in size; among equals the one freed last, which is still in cache.
      const int64_t bytes = sym::estimate(array.bytes());
      auto best = std::ranges::min_element(blocks, {}, [&](const Block& block) {
        return std::tuple(block.busy_until >= i, std::abs(block.bytes - bytes), ~block.busy_until);
      });
      if (best == blocks.end() || best->busy_until >= i)
        best = blocks.insert(blocks.end(), Block{});
      *best = {std::max(best->bytes, bytes), last_use[id]};
      array.position = best - blocks.begin();
    }
  }
  plan.block_count = std::ssize(blocks);
}

}  // namespace wick::compiler
