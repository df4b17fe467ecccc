// Combining a value of each of a group's threads. All of them must take part.
#pragma once

#include <map>

#include "wick/backends/gpu/schedules.h"

namespace wick::gpu {

class Collectives {
 public:
  Collectives(Team group, bool has_warps) : group_(std::move(group)), has_warps_(has_warps) {}

  /// At the kernel's top, for each dtype that `fold` may get. All folds of one share their memory,
  /// so that any number fit.
  void prepare(DType dtype);

  /// Gives each thread the result.
  kir::Value fold(kir::ScalarOp combiner, kir::Value own);

  struct Scanned {
    /// Of the threads up to this one, and of all.
    kir::Value running, total;
  };
  Scanned scan(kir::ScalarOp combiner, kir::Value own);

 private:
  /// Of `count` elements of an array, `step` apart.
  kir::Value over(kir::ScalarOp combiner, kir::Value array, const Sym& first, int64_t count,
                  int64_t step);

  Team group_;
  bool has_warps_;
  std::map<DType, kir::Value> rooms_;
};

}  // namespace wick::gpu
