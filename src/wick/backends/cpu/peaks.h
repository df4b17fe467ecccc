// What this machine can do at best, measured with generated kernels on all threads.
#pragma once

#include "wick/compiler/target.h"

namespace wick::cpu {

struct Peaks {
  /// Float32 operations a second, in multiply-adds on registers.
  double flops;
  /// Bytes a second, in reading an array that no cache holds.
  double bytes;
};

/// Takes about a second.
Peaks measure_peaks(const compiler::Target& host);

}  // namespace wick::cpu
