#include "wick/backends/cpu/llvm/jit.h"

#include <llvm-c/LLJIT.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <unordered_map>

#include "wick/backends/cpu/llvm/codegen.h"
#include "wick/backends/cpu/llvm/llvm.h"
#include "wick/platform/fork.h"
#include "wick/runtime/disk_cache.h"
#include "wick/runtime/stats.h"
#include "wick/runtime/threads.h"

namespace wick::cpu {
namespace {

using runtime::Code;

ForkDelay fork_delay;

/// LLVM ends the process when an allocation fails, so it is entered only with room to spare.
void require_headroom() {
  constexpr size_t bytes = 128 << 20;
  void* const trial =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check<OutOfMemoryError>(trial != MAP_FAILED, "too little memory is left to compile a kernel");
  munmap(trial, bytes);
}

/// The kernels in this process, by symbol.
class Loader {
 public:
  Loader() {
    require_headroom();
    throw_if(LLVMOrcCreateLLJIT(&jit_, nullptr));
    // The process's own symbols lack the maths library if only wick links it.
    LLVMOrcDefinitionGeneratorRef maths = nullptr;
    throw_if(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(&maths, "libm.so.6", 0, nullptr,
                                                               nullptr));
    LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit_), maths);
    define("lgamma", std::bit_cast<uintptr_t>(+[](double x) {
             int sign = 0;
             return lgamma_r(x, &sign);
           }));
    define("lgammaf", std::bit_cast<uintptr_t>(+[](float x) {
             int sign = 0;
             return lgammaf_r(x, &sign);
           }));
  }

  /// Null if the symbol is not loaded and no object is given.
  std::shared_ptr<const Code> acquire(const std::string& symbol, std::string_view object = {}) {
    const std::scoped_lock lock(mutex_);
    auto found = loaded_.find(symbol);
    if (found == loaded_.end()) {
      if (object.empty()) return nullptr;
      found = loaded_.emplace(symbol, link(symbol, object)).first;
      ++runtime::counters().kernels_built;
    }
    ++found->second.users;
    return {&found->second.code, [this, symbol](const Code*) { release(symbol); }};
  }

 private:
  struct Loaded {
    Code code;
    LLVMOrcResourceTrackerRef memory;
    int64_t users = 0;
  };

  /// The C library's own `lgamma` writes a global, for which threads would fight.
  void define(const char* name, LLVMOrcExecutorAddress address) {
    LLVMOrcCSymbolMapPair symbol{LLVMOrcLLJITMangleAndIntern(jit_, name),
                                 {address, {LLVMJITSymbolGenericFlagsExported, 0}}};
    throw_if(LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit_),
                                   LLVMOrcAbsoluteSymbols(&symbol, 1)));
  }

  Loaded link(const std::string& symbol, std::string_view object) {
    LLVMOrcResourceTrackerRef memory =
        LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit_));
    throw_if(LLVMOrcLLJITAddObjectFileWithRT(
        jit_, memory,
        LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "kernel")));
    LLVMOrcExecutorAddress address = 0;
    throw_if(LLVMOrcLLJITLookup(jit_, &address, symbol.c_str()));
    return {{std::bit_cast<Code::Entry>(address)}, memory};
  }

  void release(const std::string& symbol) {
    const std::scoped_lock lock(mutex_);
    const auto found = loaded_.find(symbol);
    if (--found->second.users > 0) return;
    if (LLVMErrorRef error = LLVMOrcResourceTrackerRemove(found->second.memory))
      LLVMConsumeError(error);
    LLVMOrcReleaseResourceTracker(found->second.memory);
    loaded_.erase(found);
    // LLVM keeps the names of what it has unloaded, and finds them only by a walk over all names.
    if (++dead_names_ < loaded_.size()) return;
    dead_names_ = 0;
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit_)));
  }

  ForkSafeMutex mutex_;
  LLVMOrcLLJITRef jit_ = nullptr;
  std::unordered_map<std::string, Loaded> loaded_;
  size_t dead_names_ = 0;
};

Loader& loader() {
  const std::lock_guard no_fork(fork_delay);
  // Never destroyed, since plans in other static objects may outlive it.
  static auto* const instance = new Loader;
  return *instance;
}

}  // namespace

std::vector<std::shared_ptr<const Code>> load_kernels(std::span<const kir::Kernel> kernels,
                                                      const Target& target) {
  const std::string machine = fmt::format("{} {} {} {} {}\n", target.triple, target.cpu,
                                          target.features, target.has_avx512, target.wide_indices);
  std::vector<std::string> symbols;
  std::vector<std::shared_ptr<const Code>> code;
  std::vector<size_t> missing;
  for (const kir::Kernel& kernel : kernels) {
    const std::string symbol = "kernel_" + runtime::cache_key(machine + to_string(kernel));
    code.push_back(loader().acquire(symbol));
    if (!code.back() && std::ranges::count(symbols, symbol) == 0) missing.push_back(symbols.size());
    symbols.push_back(symbol);
  }
  const runtime::DiskCache& cache = runtime::DiskCache::of_user();
  runtime::parallel_for(std::ssize(missing), 1, [&](int64_t begin, int64_t end) {
    for (const size_t i : std::span(missing).subspan(begin, end - begin)) {
      const std::lock_guard no_fork(fork_delay);  // LLVM has locks of its own.
      require_headroom();
      std::optional<std::string> object = cache.read(symbols[i]);
      if (!object) {
        object = compile_object(kernels[i], symbols[i], target);
        cache.write(symbols[i], *object);
      }
      code[i] = loader().acquire(symbols[i], *object);
    }
  });
  for (size_t i = 0; i < code.size(); ++i) {
    if (!code[i]) code[i] = loader().acquire(symbols[i]);
  }
  return code;
}

}  // namespace wick::cpu
