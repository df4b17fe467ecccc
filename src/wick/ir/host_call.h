// The interface of a step that runs as ordinary C++ between kernels.
#pragma once

#include <functional>
#include <vector>

#include "wick/base/dtype.h"
#include "wick/sym/bindings.h"

namespace wick::ir {

/// A contiguous array in host memory.
struct HostArray {
  void* data = nullptr;
  DType dtype = DType::Float32;
  std::vector<int64_t> shape;

  int64_t numel() const {
    int64_t count = 1;
    for (const int64_t size : shape) count *= size;
    return count;
  }
};

struct HostCall {
  /// Read-only.
  std::vector<HostArray> inputs;
  /// The function binds here each symbol that it defines, before it asks for a result.
  sym::Bindings& bindings;
  /// Allocates the result with this position. Call it once for each.
  std::function<HostArray(size_t)> result;
};

using HostFunction = std::function<void(HostCall&)>;

}  // namespace wick::ir
