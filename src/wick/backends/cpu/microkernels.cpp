#include "wick/backends/cpu/microkernels.h"

#include <array>

namespace wick::cpu {
namespace {

using enum DType;
using compiler::as_held;
using compiler::widened;

using compiler::Capability;
using kir::Value;
using Of = kir::Dot::Of;

template <Of Kind>
Value dot(Value left, Value right, Value sum) {
  return sum.builder->dot(Kind, left, right, sum);
}

/// Where it is the right operand that is unsigned.
template <Of Kind>
Value swapped(Value left, Value right, Value sum) {
  return dot<Kind>(right, left, sum);
}

// Narrow weights stay that size in memory, and are widened in registers if at all.
constexpr auto table = std::to_array<Microkernel>({
    {{{Float32, Float32, Float32}, as_held, kir::fma}, 1, false},
    {{{Float64, Float64, Float64}, as_held, kir::fma}, 0, false},
    {{{Float32, Float16, Float32}, widened, kir::fma}, 1, true},
    {{{BFloat16, BFloat16, Float32}, as_held, dot<Of::BFloat16s>, Capability::BFloat16Dot},
     1,
     true,
     2},
    {{{Float32, BFloat16, Float32}, widened, kir::fma}, 1, true},
    {{{UInt8, Int8, Int32}, as_held, dot<Of::MixedBytes>, Capability::ByteDot}, 1, true, 4},
    {{{Int8, Int8, Int32}, as_held, dot<Of::SignedBytes>, Capability::SignedByteDot}, 1, true, 4},
    // Pairs of products of any bytes would saturate 16 bits.
    {{{Int16, Int8, Int32}, as_held, dot<Of::Shorts>}, 0, true, 2},
});

constexpr auto group_table = std::to_array<Microkernel>({
    {{{Int8, Int8, Int32}, as_held, dot<Of::SignedBytes>, Capability::SignedByteDot}, 1, true, 4},
    {{{Int8, UInt8, Int32}, as_held, swapped<Of::MixedBytes>, Capability::ByteDot}, 1, true, 4},
    {{{Int8, UInt8, Int16}, as_held, swapped<Of::BytePairs>}, 0, true, 4},
});

}  // namespace

const Microkernel& microkernel_for(const compiler::ContractionTypes& types, const Target& target) {
  return find_microkernel(table, types, target);
}

const Microkernel& microkernel_for_groups(const Target& target) {
  return *std::ranges::find_if(
      group_table, [&](const Microkernel& row) { return !row.needs || target.has(*row.needs); });
}

}  // namespace wick::cpu
