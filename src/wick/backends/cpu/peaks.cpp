#include "wick/backends/cpu/peaks.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "wick/backends/cpu/build.h"
#include "wick/ir/kernel_builder.h"
#include "wick/runtime/exec/run.h"

namespace wick::cpu {
namespace {

using kir::Value;

constexpr DType f32 = DType::Float32;
// Enough independent sums to hide the latency of two multiply-add units.
constexpr int64_t chains = 12;

/// The median seconds that `tasks` take, of which each updates every sum `steps` times.
double time_sums(const Target& host, int64_t tasks, int64_t steps, int64_t task_elements,
                 const std::function<Value(Value array, const Sym& offset, Value sum)>& next) {
  const int64_t lanes = host.lanes;
  kir::Builder builder(tasks, 0);
  const Value array = builder.argument(0, f32);
  builder.vector_loop(lanes, lanes, [&](const Sym& lane) {
    const Sym start = builder.task() * task_elements + lane;
    std::vector<Value> sums;
    for (int64_t i = 0; i < chains; ++i)
      sums.push_back(builder.declare(builder.load(array, start + i * lanes), lanes));
    builder.loop(steps, [&](const Sym& step) {
      for (int64_t i = 0; i < chains; ++i)
        builder.assign(sums[i],
                       next(array, start + (i * steps + step) * lanes, builder.read(sums[i])));
    });
    for (int64_t i = 0; i < chains; ++i)
      builder.store(array, start + i * lanes, builder.read(sums[i]));
  });
  const kir::Kernel kernel = builder.finish(tasks * steps * chains);
  const runtime::Launch launch{build_kernels({&kernel, 1}, host)[0], {}, tasks, 0, kernel.work};

  const Buffer memory = Buffer::allocate(tasks * task_elements * size_of(f32));
  // Distinct pages, which a hypervisor cannot merge, of values that multiply-adds drive to
  // infinity.
  const std::span values(reinterpret_cast<float*>(memory.data()), tasks * task_elements);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i + 1);
  void* const address = memory.data();
  // The best round would be a burst that a shared memory bus does not keep up.
  std::array<std::chrono::duration<double>, 15> rounds{};
  for (auto& round : rounds) {
    const auto start = std::chrono::steady_clock::now();
    runtime::launch(launch, {address}, Device::Cpu);
    round = std::chrono::steady_clock::now() - start;
  }
  std::ranges::sort(rounds);
  return rounds[rounds.size() / 2].count();
}

}  // namespace

Peaks measure_peaks(const Target& host) {
  const int64_t step_elements = chains * host.lanes;
  const auto rate = [&](int64_t tasks, int64_t steps, int64_t task_elements, const auto& next) {
    return static_cast<double>(tasks * steps * step_elements) /
           time_sums(host, tasks, steps, task_elements, next);
  };
  const auto multiply = [](Value, const Sym&, Value sum) { return fma(sum, sum, sum); };
  const auto read = [](Value array, const Sym& offset, Value sum) {
    return sum + array.builder->load(array, offset);
  };
  constexpr int64_t elements = 1 << 27;
  constexpr int64_t steps = 4099;
  return {2 * rate(int64_t{32} * host.threads, 1 << 17, step_elements, multiply),
          4 * rate(elements / (steps * step_elements), steps, steps * step_elements, read)};
}

}  // namespace wick::cpu
