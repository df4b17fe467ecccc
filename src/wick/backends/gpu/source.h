// Kernel IR as the source text of a dialect.
#pragma once

#include <string>

#include "wick/backends/gpu/target.h"
#include "wick/ir/kernel.h"

namespace wick::gpu {

struct Source {
  /// From a hash of the text.
  std::string name;
  /// It follows the dialect's prelude.
  std::string text;
  /// As `runtime::Code` has it.
  bool reports_faults;
};

/// Refuses a kernel that needs a dtype which the device lacks.
Source write_source(const kir::Kernel& kernel, const Target& target);

}  // namespace wick::gpu
