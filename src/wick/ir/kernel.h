// The kernel IR: structured loops over scalar operations, for one task of a parallel launch.
//
// On a GPU a task is a group of threads, each of which runs the body. On the CPU it is one
// thread's, and code is written for one element. In a vector loop each value that depends on the
// loop's variable holds one element for each lane, and lanes past the loop's end have no effect.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "wick/ir/scalar_op.h"
#include "wick/runtime/plan/fault.h"
#include "wick/sym/sym.h"

namespace wick::kir {

using ir::ScalarOp;
using runtime::Fault;

/// Names the result of an instruction: an element, an array or a variable.
using Id = int32_t;

struct Instruction;
using Block = std::vector<Instruction>;

// Arrays

struct Argument {
  int64_t position;
};
/// Memory private to the task, `offset` bytes into its scratch space.
struct Scratch {
  Sym offset;
};
/// Operand 0 from `offset` on where `inside` holds, and else operand 1.
struct Slice {
  Sym offset;
  SymBool inside;
};

// Elements

struct Constant {
  Element value;
};
/// An int64, or a bool if the expression is a condition.
struct Index {
  Sym value;
};
struct Apply {
  ScalarOp op;
};
/// Operand 0 times 2 to the power of operand 1, a float32 that holds a whole number within 250 of
/// 0.
struct Scale {};
/// Operands 0 and 1 are words that hold several narrow numbers each. It adds their products to
/// operand 2. Integer sums wrap.
struct Dot {
  enum class Of : uint8_t {
    MixedBytes,   ///< Four unsigned bytes and four signed ones.
    SignedBytes,  ///< Four of each.
    /// As `MixedBytes`, but the first two products go to the sum's lower 16 bits and the others to
    /// its upper. Each such pair must fit an int16 by itself.
    BytePairs,
    Shorts,     ///< Two int16 of each. An operand that is an int16 itself holds two int8.
    BFloat16s,  ///< Two of each, and a float32 sum. It may take subnormals for zero.
  };
  Of of;
};
/// In each set of `size` neighbouring lanes, all get the element of the one at `position`.
struct Pick {
  int64_t size;
  int64_t position;
};
/// Combines the lanes of its operand into one element.
struct Fold {
  ScalarOp combiner;
};
/// Gives zero, and touches no memory, where the guard is false. If its dtype is wider than the
/// array's, it reads a word of neighbouring elements.
struct Load {
  Sym offset;
  SymBool guard;
};
struct Store {
  Sym offset;
};
/// Copies a square of operand 0 to operand 1, turned about its diagonal. Outside vector loops only.
struct Transpose {
  /// Where the square begins, and how far apart its rows lie.
  struct Place {
    Sym offset;
    Sym stride;
  };
  int64_t side;
  Place from, to;
};
/// Asks for a cache line that a later task will need.
struct Prefetch {
  Sym offset;
};

/// Keeps later loads from being moved up, where they would need more registers.
struct Fence {};

// Groups of threads

/// The int64 number of this thread in its group.
struct Thread {};
/// Waits for the group's other threads, and for their stores to scratch memory. All must reach it.
struct Barrier {};
/// The operand of the thread whose number differs from this one's in these bits, all below 32. The
/// whole warp must reach it.
struct Exchange {
  int64_t bits;
};
/// Moves four neighbouring elements of operand 0 into the variables that follow, or the values that
/// follow into them.
struct MoveFour {
  Sym offset;
  bool loads;
};
/// A warp adds the product of 16 rows of operand 0 and 8 rows of operand 1, each of 32 bytes, to
/// its threads' four float32 variables. Of thread t, variable i is in row t / 4 + 8 (i / 2) and
/// column 2 (t % 4) + i % 2. float32 operands are rounded to TF32.
struct MultiplyTiles {
  Sym left, right;
  /// The elements from one row to the next.
  int64_t pitch;
};

// State

/// A mutable element, starting as its operand. It can differ between lanes if that does, or if it
/// has `lanes`, which are then those of the loops that assign it.
struct Variable {
  int64_t lanes;
};
struct Read {};
struct Assign {};
/// Gives an index variable the value of an int64 operand.
struct Bind {
  Sym variable;
};
/// Reports a fault unless its first operand is true, with the int64 operands that follow: for an
/// index, itself and its bound. The kernel goes on, and the first report stays.
struct Check {
  Fault fault;
};

// Control

struct For {
  /// 0 in a serial loop. More than a register holds interleaves independent instructions.
  int64_t lanes;
  /// Runs from 0 to `count`, which its extent bounds.
  Sym variable;
  Sym count;
  Block body;
};
/// Runs for all lanes if its operand is true in any.
struct If {
  Block body;
  /// The code around it should pay nothing for it.
  bool is_rare = false;
};

struct Instruction {
  std::variant<Argument, Scratch, Slice, Constant, Index, Apply, Scale, Dot, Pick, Fold, Load,
               Store, Transpose, Prefetch, Fence, Thread, Barrier, Exchange, MoveFour,
               MultiplyTiles, Variable, Read, Assign, Bind, Check, For, If>
      op;
  std::vector<Id> operands;
  DType dtype = DType::Bool;
  Id id = 0;
};

struct Kernel {
  /// The expressions, free of loop variables, that the host evaluates and passes in.
  std::vector<Sym> parameters;
  /// The body runs once for each value of this variable, in any order and on any thread.
  Sym task;
  Block body;
  Id id_count = 0;
  /// The threads of each task.
  int64_t group_size = 1;

  // For the launch; these do not shape the code.
  Sym scratch_bytes;
  /// Roughly the cycles that all tasks take together.
  Sym work;
  /// Floating-point operations, where they are what bounds the kernel.
  Sym flops;
};

/// The body of a loop or branch, else null.
const Block* body_of(const Instruction& instruction);

/// The index expressions of an instruction itself.
std::vector<Sym> expressions_of(const Instruction& instruction);

/// Kernels with the same text compile to the same code.
std::string to_string(const Kernel& kernel);

/// Throws if a value or loop variable is used out of scope, types disagree or vector loops nest.
void verify(const Kernel& kernel);

}  // namespace wick::kir
