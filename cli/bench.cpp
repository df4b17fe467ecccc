#include <algorithm>
#include <chrono>

#include "cli/commands.h"
#include "cli/precision_error.h"
#include "cli/profile.h"
#include "cli/report.h"
#include "cli/shapes.h"
#include "cli/tensor_files.h"
#include "wick/base/progress.h"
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

/// In rising order.
std::vector<double> time_calls(const Model& model, const std::vector<Tensor>& inputs,
                               double seconds) {
  constexpr size_t fewest_calls = 3;
  constexpr size_t most_calls = 10'000'000;
  const auto nanoseconds = [](double time) { return static_cast<int64_t>(1e9 * time); };
  const Stage stage("timing", nanoseconds(seconds));
  std::vector<double> times;
  for (const Stopwatch total;
       times.size() < fewest_calls || (total.seconds() < seconds && times.size() < most_calls);) {
    times.push_back(time_call(model, inputs));
    stage.advance(nanoseconds(times.back()));
  }
  std::ranges::sort(times);
  return times;
}

void add_time(Report& report, std::string label, double seconds) {
  report.line(fmt::format("{:<12}{}", label, duration_text(seconds)));
  std::ranges::replace(label, ' ', '_');
  report.facts["seconds"][label] = seconds;
}

void add_count(Report& report, const std::string& label, int64_t count,
               std::string_view unit = "") {
  report.line(fmt::format("{:<12}{}{}", label, count, unit));
  report.facts[label] = count;
}

}  // namespace

void bench_model(const Options& options) {
  constexpr size_t profiled_calls = 9;
  Report report{options.json};
  const Stopwatch loading;
  const Model model = load_model(options);
  add_time(report, "load", loading.seconds());

  const std::vector<Tensor> inputs = options.shapes.empty()
                                         ? read_inputs(model, options.inputs)
                                         : shaped_inputs(model, options.inputs, options.shapes);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = model.inputs()[i].name;
    report.facts["shapes"][name] = inputs[i].shape();
    if (!options.shapes.empty())
      report.line(fmt::format("input       {}: {}", name, describe(inputs[i])));
  }
  // Made before the calls that may write to the inputs.
  const auto error =
      options.loading.precision ? std::optional(PrecisionError(model, inputs)) : std::nullopt;
  add_time(report, "first call", time_call(model, inputs));

  const Stats before = stats();
  const std::vector<double> times = time_calls(model, inputs, options.seconds);
  add_time(report, "median", times[times.size() / 2]);
  add_time(report, "fastest", times.front());
  add_time(report, "slowest", times.back());
  add_count(report, "calls", std::ssize(times));
  add_count(report, "threads", num_threads());
  add_count(report, "launches", (stats().launches - before.launches) / std::ssize(times),
            " per call");
  if (error) error->add_outputs(report);
  if (options.profile) {
    add_profile(report, profile_calls(model, inputs, std::min(times.size(), profiled_calls)),
                options.loading.device);
  }
  if (!options.trace.empty()) write_trace(profile_calls(model, inputs, 1), options.trace);
  if (error && options.profile) error->add_causes(report);
  report.finish();
}

}  // namespace wick::cli
