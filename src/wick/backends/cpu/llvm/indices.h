// Index expressions as LLVM values. Each part is computed once, in the outermost block that has its
// variables, so the code needs no optimisation passes.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "wick/backends/cpu/llvm/instructions.h"
#include "wick/sym/node.h"

namespace wick::cpu {

class Indices {
 public:
  Indices(const Instructions& instructions, LLVMBuilderRef builder, const Target& target)
      : make_(instructions), builder_(builder), wide_(target.wide_indices), frames_(1) {}

  /// Opens a nested block. `branch` is the instruction that leads into it.
  void enter(LLVMValueRef branch);
  void leave() { frames_.pop_back(); }

  /// Gives a parameter or a variable its int64 value in the innermost block.
  void bind(const Sym& atom, LLVMValueRef value);
  /// The variable of a vector loop, and its value in the first lane.
  void bind_lanes(const Sym& variable, LLVMValueRef first);

  /// Whether the expression differs between lanes.
  bool varies(const Sym& expression) const;
  /// By how much it grows from each lane to the next, if by the same each time.
  std::optional<Sym> lane_stride(const Sym& expression) const;
  /// How many lanes in a row share each value, if it grows by 1 from one such run to the next.
  std::optional<int64_t> lane_repeats(const Sym& expression) const;

  /// An int64: the value, or its first lane's if it has a `lane_stride` or `lane_repeats`.
  LLVMValueRef first_lane(const Sym& expression) { return number(expression, false, DType::Int64); }
  /// An int64 or a vector of them. A vector or a parameter that fits an int32 is widened from one.
  LLVMValueRef value(const Sym& expression);
  /// The terms of a sum that are the same in all lanes.
  Sym shared_part(const Sym& expression) const;
  /// A vector of the narrowest integers that hold it.
  LLVMValueRef lanes(const Sym& expression) {
    return number(expression, true, width_of(expression));
  }
  /// A bool or a vector of them.
  LLVMValueRef condition(const Sym& flag);

 private:
  struct Frame {
    /// Code for this block goes before this instruction while a nested block is open.
    LLVMValueRef branch = nullptr;
    /// Each expression in each form that it has been needed in.
    sym::Map<std::map<uint64_t, LLVMValueRef>> values;
    std::optional<Sym> lane_variable;

    /// Null if it has none.
    LLVMValueRef find(const Sym& expression, uint64_t form) const;
  };

  DType width_of(const Sym& expression) const;
  std::optional<Sym> lane_variable() const;
  /// The innermost frame that binds one of its variables.
  size_t depth_of(const Sym& expression) const;
  LLVMValueRef bound(const Sym& atom) const;

  LLVMValueRef hoisted(const Sym& expression, uint64_t form,
                       const std::function<LLVMValueRef()>& compute);
  LLVMValueRef number(const Sym& expression, bool vector, DType dtype);
  LLVMValueRef compute(const Sym& expression, bool vector, DType dtype);
  LLVMValueRef sum(const Sym& expression, bool vector, DType dtype);
  LLVMValueRef divide(const sym::Node& node, bool vector, DType dtype);

  const Instructions& make_;
  LLVMBuilderRef builder_;
  bool wide_;
  std::vector<Frame> frames_;
};

}  // namespace wick::cpu
