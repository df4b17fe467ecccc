#include "wick/backends/cpu/llvm/target.h"

#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "wick/backends/cpu/llvm/llvm.h"
#include "wick/base/settings.h"

namespace wick::cpu {
namespace {

Target detect() {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  // Instructions come in the order that they should run. LLVM's scheduler would undo the
  // interleaving of a wide vector's parts to save registers. This LLVM is wick's alone.
  const std::array options{"wick", "-enable-misched=false"};
  LLVMParseCommandLineOptions(options.size(), options.data(), nullptr);
  Target target{take_message(LLVMGetDefaultTargetTriple()), take_message(LLVMGetHostCPUName()),
                take_message(LLVMGetHostCPUFeatures())};
  const auto has = [&](const std::string& feature) {
    return (target.features + ",").find("+" + feature + ",") != std::string::npos;
  };
  const std::string wanted = setting("WICK_CPU").value_or("native");
  const bool narrowed = wanted == "avx2" && has("avx2");
  const bool oldest = wanted == "sse2" && has("sse2");
  check(
      narrowed || oldest || wanted == "native" || wanted == "like-avx512" || wanted == "like-neon",
      R"(WICK_CPU: expected "native", "like-avx512", "like-neon", or "avx2" or "sse2" on a processor that has it, but got "{}")",
      wanted);
  if (oldest) std::tie(target.cpu, target.features) = std::pair("x86-64", "+sse2");
  target.converts_halves = has("f16c") || target.triple.starts_with("aarch64");
  if (narrowed) target.features += ",-avx512f,-evex512";
  target.has_avx512 = !narrowed && wanted != "like-neon" && has("avx512f") && has("avx512bw") &&
                      has("avx512dq") && has("avx512vl");
  // Tests run another processor's schedules, which LLVM fits to this one's registers.
  if (target.has_avx512 || wanted == "like-avx512") {
    std::tie(target.lanes, target.registers) = std::pair(16, 32);
  } else if (target.triple.starts_with("aarch64") || wanted == "like-neon") {
    target.registers = 32;
  } else if (has("avx2")) {
    target.lanes = 8;
  }
  if (const int64_t l2 = sysconf(_SC_LEVEL2_CACHE_SIZE); l2 > 0) target.l2_bytes = l2;
  target.wide_indices = setting("WICK_INDEX_BITS") == "64";
  const std::string winograd = setting("WICK_WINOGRAD").value_or("1");
  check(winograd == "0" || winograd == "1", R"(WICK_WINOGRAD: expected 0 or 1, but got "{}")",
        winograd);
  target.winograd = winograd == "1";
  return target;
}

}  // namespace

int64_t Target::lanes_for(const Sym& count) const {
  if (!count.is_constant()) return most_lanes() / 2;
  int64_t wide = most_lanes();
  while (wide > lanes && count.value() % wide != 0 && count.value() < 8 * wide) wide /= 2;
  return wide;
}

const Target& host_target() {
  static const Target target = detect();
  return target;
}

}  // namespace wick::cpu
