#include "wick/backends/backends.h"

#include "wick/backends/cpu/backend.h"
#include "wick/backends/gpu/backend.h"

namespace wick {

runtime::Plan compile_for(ir::Graph graph, const compiler::Target& target,
                          const compiler::Options& options) {
  if (is_accelerator(target.device))
    return compiler::compile(std::move(graph), gpu::Backend(), target, options);
  return compiler::compile(std::move(graph), cpu::backend(), target, options);
}

}  // namespace wick
