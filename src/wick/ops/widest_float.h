#pragma once

#include "wick/base/dtype.h"

namespace wick {

/// For the steps of a definition that only gain by more digits: float64, unless the device of the
/// operator at hand lacks that.
DType widest_float();

}  // namespace wick
