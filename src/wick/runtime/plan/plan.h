// A compiled program: its memory and its steps. A plan is immutable, and threads share it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "wick/ir/graph.h"
#include "wick/runtime/buffer.h"
#include "wick/runtime/device.h"

namespace wick::runtime {

/// What a kernel's first failed `kir::Check` leaves behind.
struct FaultReport {
  /// A `kir::Fault`, or 0.
  int64_t fault = 0;
  int64_t index = 0;
  int64_t bound = 0;
};

/// Machine code, which stays loaded while a shared pointer to this lives.
struct Code {
  /// Runs the tasks in [begin, end).
  using Entry = void (*)(void* const* arrays, const int64_t* parameters, int64_t begin, int64_t end,
                         void* scratch, FaultReport* report);
  Entry entry = nullptr;

  // For an accelerator, in place of that.
  std::shared_ptr<void> kernel;
  int64_t group_size = 1;
  /// It takes one more array, a `FaultReport`, and one more parameter, which it adds to a fault.
  bool reports_faults = false;
};

/// An array's position in `Plan::arrays`.
using ArrayId = int32_t;

struct Array {
  enum class Kind : uint8_t {
    Input,      ///< `position` among the call's inputs.
    Constant,   ///< `constant` holds it.
    Temporary,  ///< In block `position` of the workspace, which arrays with disjoint lives share.
    Output,     ///< `position` among the call's results, newly allocated.
  };
  Kind kind = Kind::Temporary;
  DType dtype;
  Sym count;
  int64_t position = 0;
  Buffer constant;

  Sym bytes() const { return count * size_of(dtype); }
};

struct Launch {
  std::shared_ptr<const Code> code;
  Shape parameters;
  Sym tasks;
  Sym scratch_bytes;
  Sym work;
  Sym flops;
};

struct HostStep {
  ir::HostFunction function;
  /// The sizes of each of the step's arrays.
  std::vector<Shape> sizes;
  /// A branch or a loop, which takes its arrays where they lie. Others get them in the host's
  /// memory.
  bool runs_plans = false;
};

struct Step {
  std::variant<Launch, HostStep, sym::Assertion> action;
  /// The operators that it came from.
  std::string name;
  /// The arrays that it writes, then those that it only reads.
  std::vector<ArrayId> arrays;
  size_t written = 0;
  /// Which step it is, however the compiler has moved it.
  size_t number = 0;

  std::string title() const { return name.empty() ? "copy" : name; }
  std::span<const ArrayId> writes() const { return std::span(arrays).first(written); }
  std::span<const ArrayId> reads() const { return std::span(arrays).subspan(written); }
};

struct Plan {
  std::vector<Array> arrays;
  std::vector<Step> steps;
  int64_t block_count = 0;
  int64_t output_count = 0;
  /// Where all its arrays lie and its launches run.
  Device device = Device::Cpu;
};

/// Runs the steps and returns the outputs. `bindings` gains the symbols that come from data.
std::vector<Buffer> run(const Plan& plan, std::span<void* const> inputs, sym::Bindings& bindings);

/// Runs one launch, which has no symbols, on the arrays at these addresses.
void launch(const Launch& launch, std::span<void* const> arrays, Device device);

std::string to_string(const Plan& plan);

}  // namespace wick::runtime
