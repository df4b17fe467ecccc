// All that code may depend on about the machine that it is for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wick/compiler/tuning.h"
#include "wick/runtime/device.h"
#include "wick/runtime/devices/limits.h"

namespace wick::compiler {

enum class Capability : uint8_t {
  HalfConversion,  ///< Between float16 and float32.
  ByteDot,         ///< Dot products of unsigned bytes with signed ones.
  SignedByteDot,
  BytePairDot,  ///< As `ByteDot`, but of two bytes each, into 16 bits.
  ShortDot,     ///< Of two int16 each.
  BFloat16Dot,
  Scaling,  ///< Of a float32 by a power of two.
};

/// A CPU's instructions.
struct Processor {
  bool has(Capability capability) const;

  /// As LLVM spells them.
  std::string triple, name, features;
  std::vector<Capability> capabilities;
  /// float32 elements in a vector register. Vectors of every dtype have a multiple of this.
  int64_t lanes = 4;
  int64_t registers = 16;
  /// For a compiled file: what `platform::cpu_features` must list where the code is to run.
  std::vector<std::string> needs;
};

struct Target {
  static Target of(const Processor& processor) {
    return {.processor = processor,
            .capabilities = processor.capabilities,
            .lanes = processor.lanes,
            .registers = processor.registers};
  }

  bool has(Capability capability) const;

  Device device = Device::Cpu;

  // A CPU.
  Processor processor;
  /// What schedules are made for. The code generator fits any to the processor's own.
  std::vector<Capability> capabilities;
  int64_t lanes = 4;
  int64_t registers = 16;
  /// If several targets are to share their packed weights, the one whose tiles those suit.
  std::optional<Processor> packs_for;
  int64_t cache_line = 64;
  int64_t l2_bytes = 1 << 20;
  /// How many are likely to share a launch. Any number gets the same results.
  int64_t threads = 1;

  /// An accelerator's.
  runtime::DeviceLimits limits;

  /// Indices are 64 bits wide even where 32 would do.
  bool wide_indices = false;
  Tuning tuning;
};

/// One line, such as "x86_64-pc-linux-gnu haswell (half conversion), 16 registers of ...".
std::string to_string(const Target& target);

}  // namespace wick::compiler
