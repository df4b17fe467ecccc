// One kernel, as it is stored and as it is run.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "wick/runtime/plan/fault.h"

namespace wick::runtime {

struct Object {
  /// Objects with one name are the same.
  std::string name;

  /// For a CPU, machine code that runs from its first byte at the start of any page. For an
  /// accelerator, source text.
  std::string bytes;

  // For a CPU.
  /// The first part of a triple, such as "x86_64".
  std::string architecture;
  /// The maths functions that it calls. It ends with eight bytes for the address of each.
  std::vector<std::string> imports;

  // For an accelerator.
  /// The text that must come before it, once for all kernels.
  std::string prelude;
  int64_t group_size = 1;
  /// Its parameters lie in one more array, since they are too many for arguments.
  bool spills_parameters = false;
  /// Its last array is a `FaultReport`, and its last argument a number. If it reports faults, it
  /// adds that to them. If not, a negative one makes it do nothing once there is a report.
  bool reports_faults = false;
};

/// An object, which stays loaded while a shared pointer to this lives.
struct Code {
  /// Runs the tasks in [begin, end).
  using Entry = void (*)(void* const* arrays, const int64_t* parameters, int64_t begin, int64_t end,
                         void* scratch, FaultReport* report);

  Object object;
  /// Null unless it is for this machine's CPU.
  Entry entry = nullptr;
  /// The pages that hold it, or an accelerator's kernel.
  std::shared_ptr<void> loaded;
};

}  // namespace wick::runtime
