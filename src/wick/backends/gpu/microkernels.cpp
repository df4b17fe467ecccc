#include <array>

#include "wick/backends/gpu/schedules.h"

namespace wick::gpu {
namespace {

using enum DType;
using compiler::as_held;
using compiler::widened;

constexpr auto table = std::to_array<Microkernel>({
    {{{Float32, Float32, Float32}, as_held, kir::fma}, 4},
    {{{Float64, Float64, Float64}, as_held, kir::fma}, 2},
    {{{Float16, Float16, Float32}, widened, kir::fma}, 4},
    {{{BFloat16, BFloat16, Float32}, widened, kir::fma}, 4},
});

}  // namespace

const Microkernel& microkernel_for(const compiler::ContractionTypes& types, const Target& target) {
  return find_microkernel(table, types, target);
}

}  // namespace wick::gpu
