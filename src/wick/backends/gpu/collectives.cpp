#include "wick/backends/gpu/collectives.h"

namespace wick::gpu {
namespace {

using kir::ScalarOp;
using kir::Value;

/// Without warps, this many threads each combine a part.
constexpr int64_t leaders = 16;

}  // namespace

void Collectives::prepare(DType dtype) {
  if (rooms_.contains(dtype)) return;
  rooms_[dtype] =
      group_.builder.scratch(dtype, has_warps_ ? group_.size / warp_size : group_.size + leaders);
}

Value Collectives::over(ScalarOp combiner, Value array, const Sym& first, int64_t count,
                        int64_t step) {
  kir::Builder& builder = group_.builder;
  const Value total = builder.declare(builder.constant(identity(combiner, array.dtype)));
  builder.loop(count, [&](const Sym& i) {
    builder.assign(total, builder.apply(combiner, {builder.load(array, first + i * step),
                                                   builder.read(total)}));
  });
  return builder.read(total);
}

Value Collectives::fold(ScalarOp combiner, Value own) {
  kir::Builder& builder = group_.builder;
  const Sym& thread = group_.thread;
  const Value room = rooms_.at(own.dtype);
  if (has_warps_) {
    for (int64_t bits = warp_size / 2; bits > 0; bits /= 2)
      own = builder.apply(combiner, {own, builder.exchange(own, bits)});
    if (group_.size == warp_size) return own;
    builder.when(thread % warp_size == 0, [&] { builder.store(room, thread / warp_size, own); });
    builder.barrier();
    const Value total = over(combiner, room, 0, group_.size / warp_size, 1);
    builder.barrier();
    return total;
  }
  // The next fold writes to the leaders' part only after its first barrier.
  builder.store(room, thread, own);
  builder.barrier();
  builder.when(thread < leaders, [&] {
    builder.store(room, group_.size + thread,
                  over(combiner, room, thread, group_.size / leaders, leaders));
  });
  builder.barrier();
  return over(combiner, room, group_.size, leaders, 1);
}

// Each round doubles how far back a value reaches, and writes to the half that the last did not.
Collectives::Scanned Collectives::scan(ScalarOp combiner, Value own) {
  kir::Builder& builder = group_.builder;
  const Sym& thread = group_.thread;
  const Value room = builder.scratch(own.dtype, 2 * group_.size);
  const Value running = builder.declare(own);
  for (int64_t reach = 1, half = 0;; reach *= 2, half = group_.size - half) {
    builder.store(room, half + thread, builder.read(running));
    builder.barrier();
    if (reach == group_.size) {
      const Scanned scanned{builder.read(running), builder.load(room, half + reach - 1)};
      builder.barrier();
      return scanned;
    }
    builder.when(thread >= reach, [&] {
      builder.assign(running, builder.apply(combiner, {builder.load(room, half + thread - reach),
                                                       builder.read(running)}));
    });
  }
}

}  // namespace wick::gpu
