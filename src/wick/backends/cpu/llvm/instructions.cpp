#include "wick/backends/cpu/llvm/instructions.h"

#include <algorithm>
#include <utility>

namespace wick::cpu {
namespace {

using ir::ScalarOp;
using enum ScalarOp;

/// Whether it gives the same on int32 operands as on the int64 that they widen to.
constexpr bool commutes_with_widening(ScalarOp op) {
  return ir::is_comparison(op) || op == Select || op == Min || op == Max;
}

}  // namespace

LLVMTypeRef Instructions::type(DType dtype, bool vector) const {
  LLVMTypeRef element =
      LLVMIntTypeInContext(context_, dtype == DType::Bool ? 1 : 8 * size_of(dtype));
  if (dtype == DType::Float32) element = LLVMFloatTypeInContext(context_);
  if (dtype == DType::Float64) element = LLVMDoubleTypeInContext(context_);
  return vector ? LLVMVectorType(element, lanes_) : element;
}

LLVMValueRef Instructions::constant(Element value) const {
  const DType dtype = value.dtype();
  if (is_floating(dtype) && !is_half(dtype)) return LLVMConstReal(type(dtype), value.to_double());
  return LLVMConstInt(type(dtype), value.bits(), 0);
}

LLVMValueRef Instructions::ramp(int64_t step, DType dtype) const {
  std::vector<LLVMValueRef> lanes(lanes_);
  for (int64_t lane = 0; lane < lanes_; ++lane) lanes[lane] = integer(lane * step, dtype);
  return LLVMConstVector(lanes.data(), lanes.size());
}

LLVMValueRef Instructions::broadcast(LLVMValueRef value) const {
  if (is_vector(value)) return value;
  LLVMValueRef nothing = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), lanes_));
  LLVMValueRef first = LLVMBuildInsertElement(builder_, nothing, value, integer(0), "");
  return LLVMBuildShuffleVector(builder_, first, nothing, ramp(0, DType::Int32), "");
}

LLVMValueRef Instructions::intrinsic(std::string_view name, std::vector<LLVMTypeRef> overloads,
                                     std::vector<LLVMValueRef> arguments) const {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  invariant(id != 0, name);
  LLVMValueRef function =
      LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size());
  return LLVMBuildCall2(builder_, LLVMGlobalGetValueType(function), function, arguments.data(),
                        arguments.size(), "");
}

LLVMValueRef Instructions::library_call(const std::string& name, DType dtype,
                                        const std::vector<LLVMValueRef>& operands) const {
  const std::string symbol = dtype == DType::Float32 ? name + "f" : name;
  std::vector<LLVMTypeRef> parameters(operands.size(), type(dtype));
  LLVMTypeRef signature = LLVMFunctionType(type(dtype), parameters.data(), parameters.size(), 0);
  LLVMValueRef function = LLVMGetNamedFunction(module_, symbol.c_str());
  if (function == nullptr) function = LLVMAddFunction(module_, symbol.c_str(), signature);
  std::vector<LLVMValueRef> arguments = operands;
  if (!is_vector(operands[0]))
    return LLVMBuildCall2(builder_, signature, function, arguments.data(), arguments.size(), "");
  LLVMValueRef result = operands[0];
  for (int64_t lane = 0; lane < lanes_; ++lane) {
    for (size_t i = 0; i < operands.size(); ++i)
      arguments[i] = LLVMBuildExtractElement(builder_, operands[i], integer(lane), "");
    result = LLVMBuildInsertElement(builder_, result, library_call(name, dtype, arguments),
                                    integer(lane), "");
  }
  return result;
}

LLVMValueRef Instructions::as_int32(LLVMValueRef wide) const {
  if (LLVMIsAConstantInt(wide) != nullptr) {
    const int64_t value = LLVMConstIntGetSExtValue(wide);
    return std::in_range<int32_t>(value) ? integer(value, DType::Int32) : nullptr;
  }
  if (LLVMIsASExtInst(wide) == nullptr) return nullptr;
  LLVMValueRef source = LLVMGetOperand(wide, 0);
  return LLVMTypeOf(source) == type(DType::Int32, is_vector(wide)) ? source : nullptr;
}

LLVMValueRef Instructions::apply(ScalarOp op, DType dtype,
                                 std::vector<LLVMValueRef> operands) const {
  if (std::ranges::any_of(operands, is_vector)) {
    if (dtype == DType::Int64 && commutes_with_widening(op)) {
      std::vector<LLVMValueRef> narrow = operands;
      for (size_t i = op == Select ? 1 : 0; i < narrow.size(); ++i) narrow[i] = as_int32(narrow[i]);
      if (std::ranges::count(narrow, nullptr) == 0) {
        LLVMValueRef result = apply(op, DType::Int32, std::move(narrow));
        return ir::is_comparison(op) ? result : cast(result, DType::Int32, dtype);
      }
    }
    for (LLVMValueRef& operand : operands) operand = broadcast(operand);
  }
  if (op == Select) return LLVMBuildSelect(builder_, operands[0], operands[1], operands[2], "");
  return is_floating(dtype) ? apply_float(op, dtype, operands)
                            : apply_integer(op, dtype, operands.front(), operands.back());
}

LLVMValueRef Instructions::apply_float(ScalarOp op, DType dtype,
                                       const std::vector<LLVMValueRef>& operands) const {
  LLVMValueRef a = operands.front();
  LLVMValueRef b = operands.back();
  const auto built_in = [&](std::string_view name) {
    return intrinsic(name, {LLVMTypeOf(a)}, operands);
  };
  const auto compare = [&](LLVMRealPredicate predicate) {
    return LLVMBuildFCmp(builder_, predicate, a, b, "");
  };
  switch (op) {
    case Neg: return LLVMBuildFNeg(builder_, a, "");
    case Abs: return built_in("llvm.fabs");
    case Sqrt: return built_in("llvm.sqrt");
    case Floor: return built_in("llvm.floor");
    case Ceil: return built_in("llvm.ceil");
    case Trunc: return built_in("llvm.trunc");
    case Round: return built_in("llvm.roundeven");
    case CopySign: return built_in("llvm.copysign");
    case Fma: return built_in("llvm.fmuladd");
    case Add: return LLVMBuildFAdd(builder_, a, b, "");
    case Sub: return LLVMBuildFSub(builder_, a, b, "");
    case Mul: return LLVMBuildFMul(builder_, a, b, "");
    case Div: return LLVMBuildFDiv(builder_, a, b, "");
    case Rem: return library_call("fmod", dtype, operands);
    case Min:
    case Max: {
      // The inner select is one instruction, and gives `b` if either is NaN. With a constant for
      // `a`, the outer one folds away.
      if (LLVMIsConstant(b) != 0) std::swap(a, b);
      LLVMValueRef ordered =
          LLVMBuildSelect(builder_, compare(op == Min ? LLVMRealOLT : LLVMRealOGT), a, b, "");
      return LLVMBuildSelect(builder_, LLVMBuildFCmp(builder_, LLVMRealUNO, a, a, ""), a, ordered,
                             "");
    }
    case Eq: return compare(LLVMRealOEQ);
    case Ne: return compare(LLVMRealUNE);
    case Lt: return compare(LLVMRealOLT);
    case Le: return compare(LLVMRealOLE);
    default: return library_call(to_string(op), dtype, operands);
  }
}

LLVMValueRef Instructions::apply_integer(ScalarOp op, DType dtype, LLVMValueRef a,
                                         LLVMValueRef b) const {
  const bool is_signed = !is_unsigned(dtype);
  const auto like = [&](int64_t value) {
    return is_vector(a) ? broadcast(integer(value, dtype)) : integer(value, dtype);
  };
  const auto compare = [&](LLVMIntPredicate predicate, LLVMValueRef x, LLVMValueRef y) {
    return LLVMBuildICmp(builder_, predicate, x, y, "");
  };
  const auto choose = [&](LLVMValueRef condition, LLVMValueRef x, LLVMValueRef y) {
    return LLVMBuildSelect(builder_, condition, x, y, "");
  };
  const auto binary = [&](LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y) {
    return LLVMBuildBinOp(builder_, opcode, x, y, "");
  };
  if (dtype == DType::Bool && (op == Add || op == Max)) op = Or;
  if (dtype == DType::Bool && (op == Mul || op == Min)) op = And;
  switch (op) {
    case Neg: return LLVMBuildNeg(builder_, a, "");
    case Abs:
      return is_signed ? intrinsic("llvm.abs", {LLVMTypeOf(a)}, {a, integer(0, DType::Bool)}) : a;
    case Not: return LLVMBuildNot(builder_, a, "");
    case Add: return binary(LLVMAdd, a, b);
    case Sub: return binary(LLVMSub, a, b);
    case Mul: return binary(LLVMMul, a, b);
    case And: return binary(LLVMAnd, a, b);
    case Or: return binary(LLVMOr, a, b);
    case Xor: return binary(LLVMXor, a, b);
    case Min: return intrinsic(is_signed ? "llvm.smin" : "llvm.umin", {LLVMTypeOf(a)}, {a, b});
    case Max: return intrinsic(is_signed ? "llvm.smax" : "llvm.umax", {LLVMTypeOf(a)}, {a, b});
    case Div:
    case Rem: {
      // The processor traps on 0, and on the least integer over -1.
      LLVMValueRef divisor = choose(compare(LLVMIntEQ, b, like(0)), like(1), b);
      if (!is_signed) return binary(op == Div ? LLVMUDiv : LLVMURem, a, divisor);
      LLVMValueRef negates = compare(LLVMIntEQ, b, like(-1));
      divisor = choose(negates, like(1), divisor);
      return op == Rem
                 ? binary(LLVMSRem, a, divisor)
                 : choose(negates, LLVMBuildNeg(builder_, a, ""), binary(LLVMSDiv, a, divisor));
    }
    case Shl:
    case Shr: {
      LLVMValueRef within = compare(LLVMIntULT, b, like(8 * size_of(dtype)));
      if (op == Shr && is_signed)
        return binary(LLVMAShr, a, choose(within, b, like(8 * size_of(dtype) - 1)));
      return choose(within, binary(op == Shl ? LLVMShl : LLVMLShr, a, b), like(0));
    }
    case Eq: return compare(LLVMIntEQ, a, b);
    case Ne: return compare(LLVMIntNE, a, b);
    case Lt: return compare(is_signed ? LLVMIntSLT : LLVMIntULT, a, b);
    case Le: return compare(is_signed ? LLVMIntSLE : LLVMIntULE, a, b);
    default: internal_error("not an operation on integers");
  }
}

LLVMValueRef Instructions::bitcast(LLVMValueRef value, DType to) const {
  if (to == DType::Bool && LLVMTypeOf(value) != type(to, is_vector(value)))
    return cast(value, DType::UInt8, to);
  if (LLVMTypeOf(value) == type(DType::Bool, is_vector(value))) return cast(value, DType::Bool, to);
  return LLVMBuildBitCast(builder_, value, type(to, is_vector(value)), "");
}

LLVMValueRef Instructions::cast(LLVMValueRef value, DType from, DType to) const {
  if (from == to) return value;
  if (LLVMValueRef narrow = from == DType::Int64 ? as_int32(value) : nullptr)
    return cast(narrow, DType::Int32, to);
  if (is_half(from)) return cast(widen(value, from), DType::Float32, to);
  if (is_half(to)) return narrow(cast(value, from, DType::Float32), to);
  if (to == DType::Bool) return apply(Ne, from, {value, integer(0, from)});
  LLVMTypeRef result = type(to, is_vector(value));
  if (!is_floating(from)) {
    if (!is_floating(to))
      return LLVMBuildIntCast2(builder_, value, result, is_unsigned(from) ? 0 : 1, "");
    return LLVMBuildCast(builder_, is_unsigned(from) ? LLVMUIToFP : LLVMSIToFP, value, result, "");
  }
  if (is_floating(to)) return LLVMBuildFPCast(builder_, value, result, "");
  // Through a wider signed integer, so that a negative number wraps as it does in PyTorch.
  const DType wide = to == DType::UInt32 ? DType::Int64 : DType::Int32;
  if (size_of(to) < size_of(wide)) return cast(cast(value, from, wide), wide, to);
  return LLVMBuildFreeze(
      builder_,
      LLVMBuildCast(builder_, to == DType::UInt64 ? LLVMFPToUI : LLVMFPToSI, value, result, ""),
      "");
}

LLVMValueRef Instructions::shuffle(LLVMValueRef a, LLVMValueRef b,
                                   const std::function<int64_t(int64_t)>& pick) const {
  std::vector<LLVMValueRef> picks(lanes_);
  for (int64_t i = 0; i < lanes_; ++i) picks[i] = integer(pick(i), DType::Int32);
  return LLVMBuildShuffleVector(builder_, a, b, LLVMConstVector(picks.data(), picks.size()), "");
}

LLVMValueRef Instructions::pick(kir::Pick lanes, LLVMValueRef x) const {
  x = broadcast(x);
  return shuffle(x, x, [&](int64_t i) { return i / lanes.size * lanes.size + lanes.position; });
}

LLVMValueRef Instructions::run_of(LLVMValueRef a, LLVMValueRef b, int64_t first,
                                  int64_t count) const {
  // With AVX-512, LLVM cannot select some masks for a vector of one element, and aborts.
  if (count == 1) return LLVMBuildExtractElement(builder_, a, integer(first), "");
  std::vector<LLVMValueRef> lanes(count);
  for (int64_t i = 0; i < count; ++i) lanes[i] = integer(first + i, DType::Int32);
  return LLVMBuildShuffleVector(builder_, a, b, LLVMConstVector(lanes.data(), lanes.size()), "");
}

LLVMValueRef Instructions::scale_natively(LLVMValueRef x, LLVMValueRef exponent) const {
  if (const int64_t half = LLVMGetVectorSize(LLVMTypeOf(x)) / 2; half >= target_.lanes) {
    const auto part = [&](int64_t first) {
      return scale_natively(run_of(x, x, first, half), run_of(exponent, exponent, first, half));
    };
    LLVMValueRef low = part(0);
    return run_of(low, part(half), 0, 2 * half);
  }
  constexpr int64_t current_rounding = 4;
  return intrinsic(
      "llvm.x86.avx512.mask.scalef.ps.512", {},
      {x, exponent, x, integer(-1, DType::Int16), integer(current_rounding, DType::Int32)});
}

LLVMValueRef Instructions::scale(LLVMValueRef x, LLVMValueRef exponent) const {
  if (target_.processor.has(compiler::Capability::Scaling) &&
      target_.lanes == target_.processor.lanes && is_vector(exponent))
    return scale_natively(broadcast(x), exponent);
  // Two factors, since one power of two cannot reach the subnormals or overflow. The addition
  // leaves the sum of their biased exponents in the lowest bits.
  constexpr DType f32 = DType::Float32;
  constexpr DType word = DType::UInt32;
  LLVMValueRef both = bitcast(apply(Add, f32, {exponent, integer((3 << 22) + 2 * 127, f32)}), word);
  const auto shift = [&](ScalarOp op, LLVMValueRef bits, int64_t count) {
    return apply(op, word, {bits, integer(count, word)});
  };
  LLVMValueRef first = shift(Shl, shift(Shr, both, 1), 23);
  LLVMValueRef second = apply(Sub, word, {shift(Shl, both, 23), first});
  return apply(Mul, f32, {apply(Mul, f32, {x, bitcast(first, f32)}), bitcast(second, f32)});
}

LLVMValueRef Instructions::fold(ScalarOp combiner, DType dtype, LLVMValueRef lanes) const {
  if (dtype == DType::Bool) {
    const bool any = combiner == Or || combiner == Add || combiner == Max;
    return intrinsic(any ? "llvm.vector.reduce.or" : "llvm.vector.reduce.and", {LLVMTypeOf(lanes)},
                     {lanes});
  }
  for (int64_t half = LLVMGetVectorSize(LLVMTypeOf(lanes)) / 2; half > 0; half /= 2)
    lanes =
        apply(combiner, dtype, {run_of(lanes, lanes, 0, half), run_of(lanes, lanes, half, half)});
  return lanes;
}

LLVMValueRef Instructions::first_where(LLVMValueRef condition, LLVMValueRef lanes) const {
  constexpr DType lane = DType::UInt8;
  LLVMValueRef numbers = apply(Select, lane, {condition, ramp(1, lane), integer(lanes_, lane)});
  return LLVMBuildExtractElement(builder_, lanes, fold(Min, lane, numbers), "");
}

LLVMValueRef Instructions::advance(LLVMValueRef pointer, DType dtype, LLVMValueRef offset) const {
  return LLVMBuildGEP2(builder_, type(in_memory(dtype)), pointer, &offset, 1, "");
}

LLVMValueRef Instructions::zero_cell() const {
  LLVMValueRef cell = LLVMGetNamedGlobal(module_, "zero");
  if (cell != nullptr) return cell;
  LLVMTypeRef widest = LLVMArrayType2(type(DType::Int64), most_lanes(target_));
  cell = LLVMAddGlobal(module_, widest, "zero");
  LLVMSetInitializer(cell, LLVMConstNull(widest));
  LLVMSetGlobalConstant(cell, 1);
  LLVMSetLinkage(cell, LLVMPrivateLinkage);
  return cell;
}

LLVMValueRef Instructions::load(LLVMValueRef pointer, DType dtype, bool contiguous,
                                LLVMValueRef mask) const {
  const bool vector = contiguous || is_vector(pointer);
  LLVMTypeRef stored = type(in_memory(dtype), vector);
  LLVMValueRef value = nullptr;
  if (is_vector(pointer) || (mask != nullptr && is_vector(mask))) {
    value = intrinsic(
        contiguous ? "llvm.masked.load" : "llvm.masked.gather", {stored, LLVMTypeOf(pointer)},
        {pointer, integer(1, DType::Int32),
         broadcast(mask != nullptr ? mask : integer(1, DType::Bool)), LLVMConstNull(stored)});
  } else {
    if (mask != nullptr) pointer = LLVMBuildSelect(builder_, mask, pointer, zero_cell(), "");
    value = LLVMBuildLoad2(builder_, stored, pointer, "");
    LLVMSetAlignment(value, 1);
  }
  return cast(value, in_memory(dtype), dtype);
}

void Instructions::store_first(LLVMValueRef pointer, DType dtype, int64_t count,
                               LLVMValueRef value) const {
  value = cast(broadcast(value), dtype, in_memory(dtype));
  LLVMSetAlignment(LLVMBuildStore(builder_, run_of(value, value, 0, count), pointer), 1);
}

void Instructions::store(LLVMValueRef pointer, DType dtype, bool contiguous, LLVMValueRef mask,
                         LLVMValueRef value) const {
  const bool vector = contiguous || is_vector(pointer);
  invariant(vector || !is_vector(value), "lanes store to places of their own");
  value = cast(vector ? broadcast(value) : value, dtype, in_memory(dtype));
  if (is_vector(pointer) || (vector && mask != nullptr)) {
    intrinsic(contiguous ? "llvm.masked.store" : "llvm.masked.scatter",
              {LLVMTypeOf(value), LLVMTypeOf(pointer)},
              {value, pointer, integer(1, DType::Int32),
               broadcast(mask != nullptr ? mask : integer(1, DType::Bool))});
  } else {
    LLVMSetAlignment(LLVMBuildStore(builder_, value, pointer), 1);
  }
}

void Instructions::store_strided(LLVMValueRef pointer, DType dtype, LLVMValueRef stride,
                                 LLVMValueRef value) const {
  const DType stored = in_memory(dtype);
  LLVMValueRef lanes = cast(broadcast(value), dtype, stored);
  for (int64_t lane = 0; lane < lanes_; ++lane, pointer = advance(pointer, stored, stride))
    store(pointer, stored, false, nullptr,
          LLVMBuildExtractElement(builder_, lanes, integer(lane), ""));
}

// Each round swaps the blocks beside the diagonal, which are half as wide as those of the last.
void Instructions::transpose(std::vector<LLVMValueRef>& rows) const {
  for (int64_t block = lanes_ / 2; block > 0; block /= 2) {
    const auto mix = [&](LLVMValueRef upper, LLVMValueRef lower, int64_t shift) {
      return shuffle(upper, lower, [&](int64_t i) {
        return i + shift + ((i & block) != 0 ? lanes_ - block : 0);
      });
    };
    for (int64_t i = 0; i < lanes_; ++i) {
      if ((i & block) != 0) continue;
      LLVMValueRef upper = rows[i];
      rows[i] = mix(upper, rows[i + block], 0);
      rows[i + block] = mix(upper, rows[i + block], block);
    }
  }
}

void Instructions::prefetch(LLVMValueRef pointer) const {
  // For reading, into the L2 cache, as data.
  intrinsic(
      "llvm.prefetch", {LLVMTypeOf(pointer)},
      {pointer, integer(0, DType::Int32), integer(2, DType::Int32), integer(1, DType::Int32)});
}

}  // namespace wick::cpu
