#include "wick/backends/cpu/build.h"

#include <set>

#include "wick/backends/cpu/llvm/codegen.h"
#include "wick/base/error.h"
#include "wick/base/progress.h"
#include "wick/platform/fork.h"
#include "wick/platform/memory.h"
#include "wick/runtime/disk_cache.h"
#include "wick/runtime/exec/loader.h"
#include "wick/runtime/exec/parallel.h"
#include "wick/runtime/plan/coding.h"

namespace wick::cpu {
namespace {

runtime::Object object_for(const kir::Kernel& kernel, const std::string& name,
                           const Target& target) {
  const runtime::DiskCache& cache = runtime::DiskCache::of_user();
  if (const std::optional<std::string> cached = cache.read(name))
    return runtime::object_from_bytes(*cached);
  ForkDelay delay;
  const std::lock_guard no_fork(delay);  // LLVM has locks of its own.
  // It also ends the process when an allocation fails, so it is entered only with room to spare.
  constexpr int64_t headroom = 128 << 20;
  const bool has_room = platform::map_pages(headroom) != nullptr;
  check<OutOfMemoryError>(has_room, "too little memory is left to compile a kernel");
  runtime::Object object = compile_object(kernel, name, target);
  cache.write(name, runtime::object_to_bytes(object));
  return object;
}

}  // namespace

std::vector<std::shared_ptr<const runtime::Code>> build_kernels(
    std::span<const kir::Kernel> kernels, const Target& target) {
  const compiler::Processor& processor = target.processor;
  const std::string machine = fmt::format("{} {} {} {} {}\n", processor.triple, processor.name,
                                          processor.features, target.lanes, target.wide_indices);
  std::vector<std::string> names;
  std::vector<std::shared_ptr<const runtime::Code>> code;
  std::vector<size_t> missing;
  std::set<std::string> seen;
  for (const kir::Kernel& kernel : kernels) {
    names.push_back("kernel_" + runtime::cache_key(machine + to_string(kernel)));
    code.push_back(runtime::find_code(Device::Cpu, names.back()));
    if (!code.back() && seen.insert(names.back()).second) missing.push_back(code.size() - 1);
  }
  const Stage stage("compiling kernels", std::ssize(missing));
  runtime::parallel_for(std::ssize(missing), 1, [&](int64_t begin, int64_t end) {
    for (const size_t i : std::span(missing).subspan(begin, end - begin)) {
      code[i] = runtime::load_code(Device::Cpu, {object_for(kernels[i], names[i], target)})[0];
      stage.advance();
    }
  });
  for (size_t i = 0; i < code.size(); ++i) {
    if (!code[i]) code[i] = runtime::find_code(Device::Cpu, names[i]);
  }
  return code;
}

}  // namespace wick::cpu
