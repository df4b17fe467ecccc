// A compiled program: its memory and its steps, as plain values. Threads share a plan.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "wick/runtime/buffer.h"
#include "wick/runtime/device.h"
#include "wick/runtime/host/call.h"
#include "wick/runtime/plan/code.h"
#include "wick/runtime/plan/control_flow.h"

namespace wick::runtime {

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
  /// Roughly the cycles that all tasks take together.
  Sym work;
  Sym flops;
};

/// It gets its arrays in the host's memory, wherever they lie.
struct HostStep {
  HostFunction function;
  /// The sizes of each of the step's arrays.
  std::vector<Shape> sizes;
  /// What the registry has under the function's name.
  const Routine* routine = nullptr;
};

struct Plan;

/// A nested plan. Its first inputs are its parameters; the rest are arrays that its step reads.
struct Region {
  std::shared_ptr<const Plan> plan;
  /// For each of those, its position among the step's reads.
  std::vector<size_t> captures;
};

using Branch = BranchOf<Region>;
using Loop = LoopOf<Region>;

/// Steps that run one tile after another, on a thread for each tile, so that what lies between them
/// stays in that thread's cache. The plan's inputs are all the arrays of the group's own step.
struct Group {
  std::shared_ptr<const Plan> plan;
  int64_t tiles = 0;
  /// Where a tile's parts begin: some symbols, and a row of their values for each tile.
  Shape symbols;
  std::vector<int64_t> values;
  /// As a launch has them.
  Sym work;
  Sym flops;
};

/// A condition on the symbols, and the error if it is false.
struct Assertion {
  SymBool condition = true;
  std::string message;
};

struct Step {
  std::variant<Launch, HostStep, Assertion, Branch, Loop, Group> action;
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

std::string to_string(const Plan& plan);

}  // namespace wick::runtime
