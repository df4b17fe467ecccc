// Loads whose lanes are not neighbours in memory.
#include <algorithm>

#include "wick/backends/cpu/llvm/instructions.h"
#include "wick/backends/cpu/llvm/processors.h"

namespace wick::cpu {

using ir::ScalarOp;

LLVMValueRef Instructions::load_strided(LLVMValueRef pointer, DType dtype,
                                        LLVMValueRef stride) const {
  const DType stored = in_memory(dtype);
  LLVMValueRef lanes = LLVMGetPoison(type(stored, true));
  for (int64_t lane = 0; lane < lanes_; ++lane, pointer = advance(pointer, stored, stride))
    lanes = LLVMBuildInsertElement(builder_, lanes, load(pointer, stored, false, nullptr),
                                   integer(lane), "");
  return cast(lanes, stored, dtype);
}

LLVMValueRef Instructions::load_nearby(LLVMValueRef pointer, DType dtype, int64_t stride,
                                       LLVMValueRef mask) const {
  const DType stored = in_memory(dtype);
  const int64_t lowest = std::min<int64_t>(stride * (lanes_ - 1), 0);
  const int64_t end = std::max<int64_t>(stride * (lanes_ - 1), 0) + 1;
  LLVMValueRef lanes = LLVMGetPoison(type(stored, true));
  for (int64_t next = lowest; next < end; next += lanes_) {
    const int64_t first = std::min(next, end - lanes_);
    LLVMValueRef wanted = mask;
    if (mask != nullptr && is_vector(mask)) {
      // LLVM shuffles integers far better than it does bits.
      LLVMValueRef words = LLVMBuildSExt(builder_, mask, type(DType::Int32, true), "");
      words = shuffle(words, LLVMConstNull(LLVMTypeOf(words)), [&](int64_t i) {
        return (first + i) % stride == 0 ? (first + i) / stride : lanes_;
      });
      wanted = apply(ScalarOp::Lt, DType::Int32, {words, integer(0, DType::Int32)});
    }
    LLVMValueRef part = load(advance(pointer, stored, integer(first)), stored, true, wanted);
    lanes = shuffle(lanes, part, [&](int64_t lane) {
      const int64_t place = lane * stride;
      return place >= next && place < first + lanes_ ? lanes_ + place - first : lane;
    });
  }
  return cast(lanes, stored, dtype);
}

LLVMValueRef Instructions::load_repeated(LLVMValueRef pointer, DType dtype, int64_t repeats) const {
  const DType stored = in_memory(dtype);
  LLVMValueRef few =
      LLVMBuildLoad2(builder_, LLVMVectorType(type(stored), lanes_ / repeats), pointer, "");
  LLVMSetAlignment(few, 1);
  return cast(shuffle(few, few, [&](int64_t lane) { return lane / repeats; }), stored, dtype);
}

LLVMValueRef Instructions::gather(LLVMValueRef pointer, DType dtype, LLVMValueRef offsets,
                                  LLVMValueRef tail) const {
  if (has_fast_gathers(target_.processor))
    return load(advance(pointer, dtype, offsets), dtype, false, tail);
  // LLVM would compute a vector of addresses only to take it apart, and branch on each lane's mask.
  const bool is_narrow = LLVMTypeOf(offsets) == type(DType::Int32, true);
  if (tail != nullptr) {
    LLVMValueRef first = shuffle(offsets, offsets, [](int64_t) { return 0; });
    offsets = LLVMBuildSelect(builder_, tail, offsets, first, "");
  }
  if (is_narrow)
    offsets =
        LLVMBuildBitCast(builder_, offsets, LLVMVectorType(type(DType::Int64), lanes_ / 2), "");
  const DType stored = in_memory(dtype);
  LLVMValueRef lanes = LLVMGetPoison(type(stored, true));
  for (int64_t lane = 0; lane < lanes_; ++lane) {
    LLVMValueRef offset =
        LLVMBuildExtractElement(builder_, offsets, integer(is_narrow ? lane / 2 : lane), "");
    if (is_narrow) {
      if (lane % 2 == 0) offset = LLVMBuildShl(builder_, offset, integer(32), "");
      offset = LLVMBuildAShr(builder_, offset, integer(32), "");
    }
    LLVMValueRef element = load(advance(pointer, stored, offset), stored, false, nullptr);
    lanes = LLVMBuildInsertElement(builder_, lanes, element, integer(lane), "");
  }
  return cast(lanes, stored, dtype);
}

}  // namespace wick::cpu
