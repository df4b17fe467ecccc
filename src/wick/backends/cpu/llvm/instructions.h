// Scalar operations and memory accesses as LLVM instructions, on one element or on a vector.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "wick/backends/cpu/llvm/llvm.h"
#include "wick/backends/cpu/vectors.h"
#include "wick/ir/kernel.h"

namespace wick::cpu {

/// Where operands mix elements and vectors, the elements are broadcast. Half types are held as
/// their bits, and a bool is one bit in a register and a byte in memory.
class Instructions {
 public:
  Instructions(LLVMModuleRef module, LLVMBuilderRef builder, const Target& target)
      : module_(module),
        context_(LLVMGetModuleContext(module)),
        builder_(builder),
        target_(target),
        lanes_(target.lanes) {}

  /// Of the vectors that are made from now on.
  int64_t lanes() const { return lanes_; }
  void set_lanes(int64_t lanes) { lanes_ = lanes; }

  static bool is_vector(LLVMValueRef value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
  }

  LLVMTypeRef type(DType dtype, bool vector = false) const;
  LLVMValueRef constant(Element value) const;
  LLVMValueRef integer(int64_t value, DType dtype = DType::Int64) const {
    return constant(Element::from_int(value, dtype));
  }
  /// 0, step, 2 * step, ...
  LLVMValueRef ramp(int64_t step, DType dtype) const;
  LLVMValueRef broadcast(LLVMValueRef value) const;

  /// `dtype` is the last operand's.
  LLVMValueRef apply(ir::ScalarOp op, DType dtype, std::vector<LLVMValueRef> operands) const;
  LLVMValueRef cast(LLVMValueRef value, DType from, DType to) const;
  LLVMValueRef bitcast(LLVMValueRef value, DType to) const;
  LLVMValueRef scale(LLVMValueRef x, LLVMValueRef exponent) const;
  LLVMValueRef pick(kir::Pick lanes, LLVMValueRef x) const;
  LLVMValueRef dot(kir::Dot::Of of, LLVMValueRef a, LLVMValueRef b, LLVMValueRef sum) const;
  LLVMValueRef fold(ir::ScalarOp combiner, DType dtype, LLVMValueRef lanes) const;
  /// The first of the lanes in which the condition is true, as it must be in one.
  LLVMValueRef first_where(LLVMValueRef condition, LLVMValueRef lanes) const;

  /// With a vector of offsets, a vector of pointers.
  LLVMValueRef advance(LLVMValueRef pointer, DType dtype, LLVMValueRef offset) const;
  /// `mask` may be null. With `contiguous`, a vector that starts at the one pointer.
  LLVMValueRef load(LLVMValueRef pointer, DType dtype, bool contiguous, LLVMValueRef mask) const;
  /// The first `count` lanes, with no mask, since some processors are slow to store under one.
  void store_first(LLVMValueRef pointer, DType dtype, int64_t count, LLVMValueRef value) const;
  void store(LLVMValueRef pointer, DType dtype, bool contiguous, LLVMValueRef mask,
             LLVMValueRef value) const;
  /// Lanes that lie `stride` elements apart, moved one by one, which beats a gather or a scatter.
  LLVMValueRef load_strided(LLVMValueRef pointer, DType dtype, LLVMValueRef stride) const;
  void store_strided(LLVMValueRef pointer, DType dtype, LLVMValueRef stride,
                     LLVMValueRef value) const;
  /// Lanes a few elements apart, by whole vectors and shuffles. It reads nothing before the lowest
  /// lane or past the highest, and with a vector for `mask` only the active lanes.
  LLVMValueRef load_nearby(LLVMValueRef pointer, DType dtype, int64_t stride,
                           LLVMValueRef mask) const;
  /// Neighbouring elements, each in `repeats` lanes.
  LLVMValueRef load_repeated(LLVMValueRef pointer, DType dtype, int64_t repeats) const;
  /// Each lane from an offset of its own. `tail` is null, or a mask whose first lane is active.
  LLVMValueRef gather(LLVMValueRef pointer, DType dtype, LLVMValueRef offsets,
                      LLVMValueRef tail) const;
  /// Turns as many vectors as there are lanes about their diagonal.
  void transpose(std::vector<LLVMValueRef>& rows) const;
  void prefetch(LLVMValueRef pointer) const;

 private:
  static constexpr DType in_memory(DType dtype) {
    return dtype == DType::Bool ? DType::UInt8 : dtype;
  }

  /// The int32 that an int64 is known to hold, or null. Vectors of those need half the registers,
  /// and many processors can compare and convert no others.
  LLVMValueRef as_int32(LLVMValueRef wide) const;
  LLVMValueRef intrinsic(std::string_view name, std::vector<LLVMTypeRef> overloads,
                         std::vector<LLVMValueRef> arguments) const;
  LLVMValueRef library_call(const std::string& name, DType dtype,
                            const std::vector<LLVMValueRef>& operands) const;
  LLVMValueRef apply_float(ir::ScalarOp op, DType dtype,
                           const std::vector<LLVMValueRef>& operands) const;
  LLVMValueRef apply_integer(ir::ScalarOp op, DType dtype, LLVMValueRef a, LLVMValueRef b) const;
  /// LLVM's own float16, or a vector of it.
  LLVMTypeRef native_half(LLVMValueRef like) const;
  LLVMValueRef widen(LLVMValueRef half, DType from) const;
  LLVMValueRef narrow(LLVMValueRef single, DType to) const;
  /// Lane i is lane `pick(i)`, counting through `a` and then `b`.
  LLVMValueRef shuffle(LLVMValueRef a, LLVMValueRef b,
                       const std::function<int64_t(int64_t)>& pick) const;
  /// The lanes from `first` on, counting through `a` and then `b`. A single one is no vector.
  LLVMValueRef run_of(LLVMValueRef a, LLVMValueRef b, int64_t first, int64_t count) const;
  LLVMValueRef scale_natively(LLVMValueRef x, LLVMValueRef exponent) const;
  /// Of whole registers, in an instruction that the processor has.
  LLVMValueRef dot_natively(kir::Dot::Of of, LLVMValueRef a, LLVMValueRef b,
                            LLVMValueRef sum) const;
  LLVMValueRef zero_cell() const;

  LLVMModuleRef module_;
  LLVMContextRef context_;
  LLVMBuilderRef builder_;
  const Target& target_;
  int64_t lanes_;
};

}  // namespace wick::cpu
