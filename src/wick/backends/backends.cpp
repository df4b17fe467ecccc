#include "wick/backends/backends.h"

#include "wick/backends/cpu/backend.h"
#include "wick/backends/gpu/backend.h"

namespace wick {

runtime::Plan compile_for_device(ir::Graph graph, const compiler::Options& options) {
  if (is_accelerator(options.device))
    return compiler::compile(std::move(graph), gpu::Backend(options.device), options);
#if WICK_CPU_BACKEND
  return compiler::compile(std::move(graph), cpu::backend(), options);
#else
  fail<UnsupportedError>(
      "this build of wick has no back end for the cpu; move the tensors to a GPU");
#endif
}

}  // namespace wick
