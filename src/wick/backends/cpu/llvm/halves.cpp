// The conversions between float32 and the half types, which are held as their bits. What a
// processor has no instruction for is integer arithmetic, since LLVM would call a library for it.
#include "wick/backends/cpu/llvm/instructions.h"

namespace wick::cpu {
namespace {

using enum ir::ScalarOp;

constexpr DType f32 = DType::Float32;
constexpr DType u32 = DType::UInt32;

// A float32 has this many more bits of fraction than a float16, and this much more bias.
constexpr int64_t extra_bits = 13;
constexpr int64_t extra_bias = (127 - 15) << 23;

/// Arithmetic on 32-bit words.
struct Words {
  const Instructions& make;

  LLVMValueRef word(int64_t value) const { return make.integer(value, u32); }
  LLVMValueRef real(double value) const { return make.constant(Element::from_double(value, f32)); }
  LLVMValueRef operator()(ir::ScalarOp op, LLVMValueRef a, LLVMValueRef b) const {
    return make.apply(op, u32, {a, b});
  }
  LLVMValueRef operator()(ir::ScalarOp op, LLVMValueRef a, int64_t b) const {
    return (*this)(op, a, word(b));
  }
  LLVMValueRef if_below(LLVMValueRef x, int64_t limit, LLVMValueRef a, LLVMValueRef b) const {
    return make.apply(Select, u32, {(*this)(Lt, x, limit), a, b});
  }
};

/// Drops the lowest bits, and rounds ties to even.
LLVMValueRef shift_rounding(const Words& on, LLVMValueRef bits, int64_t count) {
  LLVMValueRef is_odd = on(And, on(Shr, bits, count), 1);
  return on(Shr, on(Add, on(Add, bits, (1 << (count - 1)) - 1), is_odd), count);
}

LLVMValueRef from_float16(const Words& on, LLVMValueRef half) {
  const Instructions& make = on.make;
  LLVMValueRef size = on(And, half, 0x7fff);
  LLVMValueRef moved = on(Shl, size, extra_bits);
  LLVMValueRef subnormal = make.bitcast(
      make.apply(Mul, f32, {make.cast(size, DType::Int32, f32), on.real(0x1p-24)}), u32);
  LLVMValueRef finite = on.if_below(size, 0x0400, subnormal, on(Add, moved, extra_bias));
  return on(Or, on.if_below(size, 0x7c00, finite, on(Or, moved, 0x7f80'0000)),
            on(Shl, on(And, half, 0x8000), 16));
}

LLVMValueRef to_float16(const Words& on, LLVMValueRef single) {
  const Instructions& make = on.make;
  LLVMValueRef size = on(And, single, 0x7fff'ffff);
  // Next to 0.5, a float32's last place is worth that of a subnormal float16.
  LLVMValueRef aligned = make.apply(Add, f32, {make.bitcast(size, f32), on.real(0.5)});
  LLVMValueRef finite = on.if_below(size, 0x3880'0000, on(And, make.bitcast(aligned, u32), 0x07ff),
                                    shift_rounding(on, on(Sub, size, extra_bias), extra_bits));
  LLVMValueRef beyond = on.if_below(size, 0x7f80'0001, on.word(0x7c00), on.word(0x7e00));
  return on(Or, on.if_below(size, 0x4780'0000, finite, beyond),
            on(And, on(Shr, single, 16), 0x8000));
}

}  // namespace

LLVMTypeRef Instructions::native_half(LLVMValueRef like) const {
  LLVMTypeRef element = LLVMHalfTypeInContext(context_);
  return is_vector(like) ? LLVMVectorType(element, lanes_) : element;
}

LLVMValueRef Instructions::widen(LLVMValueRef half, DType from) const {
  if (from == DType::Float16 && target_.processor.has(compiler::Capability::HalfConversion)) {
    return LLVMBuildFPExt(builder_, LLVMBuildBitCast(builder_, half, native_half(half), ""),
                          type(f32, is_vector(half)), "");
  }
  const Words on{*this};
  LLVMValueRef bits = cast(half, DType::UInt16, u32);
  return bitcast(from == DType::Float16 ? from_float16(on, bits) : on(Shl, bits, 16), f32);
}

LLVMValueRef Instructions::narrow(LLVMValueRef single, DType to) const {
  if (to == DType::Float16 && target_.processor.has(compiler::Capability::HalfConversion))
    return bitcast(LLVMBuildFPTrunc(builder_, single, native_half(single), ""), to);
  const Words on{*this};
  LLVMValueRef bits = bitcast(single, u32);
  if (to == DType::Float16) return cast(to_float16(on, bits), u32, DType::UInt16);
  LLVMValueRef rounded = shift_rounding(on, bits, 16);
  LLVMValueRef is_nan = apply(Ne, f32, {single, single});
  return cast(apply(Select, u32, {is_nan, on.word(0x7fc0), rounded}), u32, DType::UInt16);
}

}  // namespace wick::cpu
