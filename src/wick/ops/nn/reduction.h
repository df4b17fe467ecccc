// How a loss is summed up.
#pragma once

#include "wick/base/error.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"

namespace wick::loss {

enum Reduction : uint8_t { None, Mean, Sum };

/// A mean divides by `count`, if there is one.
inline Tensor reduced(const Tensor& losses, int64_t reduction, const OptionalTensor& count = {}) {
  check(reduction >= None && reduction <= Sum, "expected a reduction from 0 to 2, but got {}",
        reduction);
  if (reduction == None) return losses;
  if (reduction == Sum) return sum(losses);
  return count ? sum(losses) / *count : mean(losses);
}

}  // namespace wick::loss
