#include <algorithm>
#include <chrono>

#include "cli/commands.h"
#include "cli/display.h"
#include "cli/precision_error.h"
#include "cli/profile.h"
#include "cli/shapes.h"
#include "cli/tensor_files.h"
#include "wick/model/executable.h"
#include "wick/model/programs.h"
#include "wick/runtime/stats.h"
#include "wick/runtime/threads.h"

namespace wick::cli {
namespace {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Each call starts from the same state, since a cache that fills up would stop the benchmark.
double time_call(const Model& model, const std::vector<Tensor>& inputs) {
  const Device device = model::Programs::executable_of(model).checker().device();
  model.reset();
  synchronize(device);
  const Stopwatch watch;
  model(inputs);
  synchronize(device);
  return watch.seconds();
}

/// Each step's least time in several calls, which leaves out what else the machine was doing.
Events profile_calls(const Model& model, const std::vector<Tensor>& inputs, size_t calls) {
  Events best;
  for (size_t call = 0; call < calls; ++call) {
    runtime::Profile profile;
    time_call(model, inputs);
    if (profile.events.size() != best.size()) best = profile.events;
    for (size_t i = 0; i < best.size(); ++i)
      best[i].duration = std::min(best[i].duration, profile.events[i].duration);
  }
  return best;
}

}  // namespace

void bench_model(const Options& options) {
  constexpr size_t fewest_calls = 3;
  constexpr size_t profiled_calls = 9;
  constexpr size_t most_calls = 10'000'000;
  const Stopwatch loading;
  const Model model = load_model(options);
  print_line(fmt::format("load        {}", duration_text(loading.seconds())));

  const std::vector<Tensor> inputs = options.shapes.empty()
                                         ? read_inputs(model, options.inputs)
                                         : shaped_inputs(model, options.inputs, options.shapes);
  for (size_t i = 0; i < inputs.size() && !options.shapes.empty(); ++i)
    print_line(fmt::format("input       {}: {}", model.inputs()[i].name, describe(inputs[i])));
  // Made before the calls that may write to the inputs.
  const auto error =
      options.loading.precision ? std::optional(PrecisionError(model, inputs)) : std::nullopt;
  print_line(fmt::format("first call  {}", duration_text(time_call(model, inputs))));

  const Stats before = stats();
  std::vector<double> times;
  for (const Stopwatch total; times.size() < fewest_calls ||
                              (total.seconds() < options.seconds && times.size() < most_calls);) {
    times.push_back(time_call(model, inputs));
  }
  std::ranges::sort(times);
  print_line(fmt::format("median      {}", duration_text(times[times.size() / 2])));
  print_line(fmt::format("fastest     {}", duration_text(times.front())));
  print_line(fmt::format("slowest     {}", duration_text(times.back())));
  print_line(fmt::format("calls       {}", times.size()));
  print_line(fmt::format("threads     {}", num_threads()));
  print_line(fmt::format("launches    {} per call",
                         (stats().launches - before.launches) / std::ssize(times)));
  if (error) error->print_outputs();
  if (options.profile)
    print_profile(profile_calls(model, inputs, std::min(times.size(), profiled_calls)),
                  options.loading.device);
  if (!options.trace.empty()) write_trace(profile_calls(model, inputs, 1), options.trace);
  if (error && options.profile) error->print_causes();
}

}  // namespace wick::cli
