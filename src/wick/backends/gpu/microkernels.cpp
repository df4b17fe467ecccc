#include <array>

#include "wick/backends/gpu/schedules.h"

namespace wick::gpu {
namespace {

using enum DType;
using compiler::as_held;
using compiler::widened;

constexpr auto for_warps = std::to_array<Microkernel>({
    {{{Float16, Float16, Float32}, as_held}, 32, 64, true},
    {{{BFloat16, BFloat16, Float32}, as_held}, 32, 64, true},
    {{{Float32, Float32, Float32}, as_held}, 32, 64, true},
});

constexpr auto for_threads = std::to_array<Microkernel>({
    {{{Float32, Float32, Float32}, as_held, kir::fma}, 16, 64},
    {{{Float64, Float64, Float64}, as_held, kir::fma}, 16, 32},
    {{{Float16, Float16, Float32}, widened, kir::fma}, 16, 64},
    {{{BFloat16, BFloat16, Float32}, widened, kir::fma}, 16, 64},
});

}  // namespace

const Microkernel& microkernel_for(const compiler::ContractionTypes& types, const Target& target) {
  const bool may_round = types.right == Float32 && target.tuning.gpu.allows_tf32;
  return target.limits.has_tensor_cores && (is_half(types.right) || may_round)
             ? find_microkernel(for_warps, types, target)
             : find_microkernel(for_threads, types, target);
}

}  // namespace wick::gpu
