#include "wick/backends/cpu/microkernels.h"

#include <array>

namespace wick::cpu {
namespace {

using enum DType;
using compiler::as_held;
using compiler::widened;

// Half weights stay that size in memory, and are widened in registers.
constexpr auto table = std::to_array<Microkernel>({
    {{{Float32, Float32, Float32}, as_held, kir::fma}, 1, false},
    {{{Float64, Float64, Float64}, as_held, kir::fma}, 0, false},
    {{{Float32, Float16, Float32}, widened, kir::fma}, 1, true},
    {{{Float32, BFloat16, Float32}, widened, kir::fma}, 1, true},
});

}  // namespace

const Microkernel& microkernel_for(const compiler::ContractionTypes& types, const Target& target) {
  return find_microkernel(table, types, target);
}

}  // namespace wick::cpu
