#include "wick/ops/widest_float.h"

#include "wick/tensor/host_target.h"
#include "wick/tensor/recorder.h"

namespace wick {

DType widest_float() {
  const Device device = Recorder::current().device;
  return is_accelerator(device) && !host_target(device).limits.has_float64 ? DType::Float32
                                                                           : DType::Float64;
}

}  // namespace wick
