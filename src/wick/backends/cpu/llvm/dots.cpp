// Dot products of the narrow numbers in words: one instruction where the processor has it, and else
// the same result in plain operations.
#include <array>

#include "wick/backends/cpu/llvm/instructions.h"

namespace wick::cpu {
namespace {

using enum ir::ScalarOp;
using compiler::Capability;
using Of = kir::Dot::Of;

constexpr DType i32 = DType::Int32;
constexpr DType u32 = DType::UInt32;
constexpr DType f32 = DType::Float32;

Capability capability_for(Of of) {
  constexpr std::array rows{Capability::ByteDot, Capability::SignedByteDot, Capability::BytePairDot,
                            Capability::ShortDot, Capability::BFloat16Dot};
  return rows.at(static_cast<size_t>(of));
}

LLVMValueRef dot_plainly(const Instructions& make, Of of, LLVMValueRef a, LLVMValueRef b,
                         LLVMValueRef sum) {
  const auto by = [&](ir::ScalarOp op, DType dtype, LLVMValueRef x, int64_t number) {
    return make.apply(op, dtype, {x, make.integer(number, dtype)});
  };
  if (of == Of::BFloat16s) {
    const auto low = [&](LLVMValueRef word) { return make.bitcast(by(Shl, u32, word, 16), f32); };
    const auto high = [&](LLVMValueRef word) {
      return make.bitcast(by(And, u32, word, 0xffff'0000), f32);
    };
    return make.apply(Fma, f32, {low(a), low(b), make.apply(Fma, f32, {high(a), high(b), sum})});
  }
  const int64_t bits = of == Of::Shorts ? 16 : 8;
  const auto part = [&](LLVMValueRef word, int64_t i, DType sign) {
    return by(Shr, sign, by(Shl, i32, word, 32 - bits * (i + 1)), 32 - bits);
  };
  const auto add_pair = [&](LLVMValueRef total, int64_t first) {
    const DType sign = of == Of::MixedBytes || of == Of::BytePairs ? u32 : i32;
    for (const int64_t i : {first, first + 1})
      total =
          make.apply(Add, i32, {total, make.apply(Mul, i32, {part(a, i, sign), part(b, i, i32)})});
    return total;
  };
  if (of == Of::Shorts) return add_pair(sum, 0);
  if (of != Of::BytePairs) return add_pair(add_pair(sum, 0), 2);
  return make.apply(Or, i32,
                    {by(And, i32, add_pair(sum, 0), 0xffff),
                     by(Shl, i32, add_pair(by(Shr, i32, sum, 16), 2), 16)});
}

}  // namespace

LLVMValueRef Instructions::dot_natively(Of of, LLVMValueRef a, LLVMValueRef b,
                                        LLVMValueRef sum) const {
  const int64_t words = LLVMGetVectorSize(LLVMTypeOf(sum));
  if (const int64_t half = words / 2; half >= target_.processor.lanes) {
    const auto part = [&](int64_t first) {
      return dot_natively(of, run_of(a, a, first, half), run_of(b, b, first, half),
                          run_of(sum, sum, first, half));
    };
    LLVMValueRef low = part(0);
    return run_of(low, part(half), 0, words);
  }
  const auto as = [&](LLVMValueRef x, LLVMTypeRef element, int64_t each) {
    return LLVMBuildBitCast(builder_, x, LLVMVectorType(element, words * each), "");
  };
  const auto bytes = [&](LLVMValueRef x) { return as(x, type(DType::Int8), 4); };
  const auto shorts = [&](LLVMValueRef x) { return as(x, type(DType::Int16), 2); };
  const auto halves = [&](LLVMValueRef x) { return as(x, LLVMBFloatTypeInContext(context_), 2); };
  if (target_.processor.triple.starts_with("aarch64")) {
    const char* name = of == Of::BFloat16s ? "bfdot" : of == Of::MixedBytes ? "usdot" : "sdot";
    const auto held = [&](LLVMValueRef x) { return of == Of::BFloat16s ? halves(x) : bytes(x); };
    return intrinsic(fmt::format("llvm.aarch64.neon.{}", name),
                     {LLVMTypeOf(sum), LLVMTypeOf(held(a))}, {sum, held(a), held(b)});
  }
  // In the order of the vectors' widths.
  const auto x86 = [&](std::array<const char*, 3> names, std::vector<LLVMValueRef> arguments) {
    return intrinsic(fmt::format("llvm.x86.{}", names.at(words / 8)), {}, std::move(arguments));
  };
  if (of == Of::MixedBytes)
    return x86({"avx512.vpdpbusd.128", "avx512.vpdpbusd.256", "avx512.vpdpbusd.512"}, {sum, a, b});
  if (of == Of::BFloat16s) {
    return x86({"avx512bf16.dpbf16ps.128", "avx512bf16.dpbf16ps.256", "avx512bf16.dpbf16ps.512"},
               {sum, halves(a), halves(b)});
  }
  if (of == Of::Shorts) {
    return LLVMBuildAdd(
        builder_, sum,
        x86({"sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"}, {shorts(a), shorts(b)}), "");
  }
  LLVMValueRef pairs = x86({"ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512"},
                           {bytes(a), bytes(b)});
  return as(LLVMBuildAdd(builder_, shorts(sum), pairs, ""), type(i32), 1);
}

LLVMValueRef Instructions::dot(Of of, LLVMValueRef a, LLVMValueRef b, LLVMValueRef sum) const {
  const auto whole_words = [&](LLVMValueRef x) {
    x = broadcast(x);
    if (LLVMTypeOf(x) != type(DType::Int16, true)) return x;
    const auto twice = [&](DType dtype) { return LLVMVectorType(type(dtype), 2 * lanes_); };
    LLVMValueRef pairs = LLVMBuildBitCast(builder_, x, twice(DType::Int8), "");
    return LLVMBuildBitCast(builder_, LLVMBuildSExt(builder_, pairs, twice(DType::Int16), ""),
                            type(i32, true), "");
  };
  a = whole_words(a);
  b = whole_words(b);
  return target_.processor.has(capability_for(of)) ? dot_natively(of, a, b, broadcast(sum))
                                                   : dot_plainly(*this, of, a, b, broadcast(sum));
}

}  // namespace wick::cpu
