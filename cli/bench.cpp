#include <algorithm>
#include <chrono>
#include <map>

#include "cli/commands.h"
#include "cli/display.h"
#include "cli/tensor_files.h"
#include "wick/runtime/profile.h"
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
  model.reset();
  const Stopwatch watch;
  model(inputs);
  return watch.seconds();
}

/// The steps of a call that are made of the same operators.
struct Steps {
  std::string name;
  int count = 0;
  double seconds = 0;
  int64_t flops = 0;
  int64_t bytes = 0;
};

/// The slowest first.
std::vector<Steps> group_steps(const std::vector<runtime::Profile::Event>& events) {
  std::map<std::string_view, size_t> positions;
  std::vector<Steps> groups;
  for (const runtime::Profile::Event& event : events) {
    const auto [position, is_new] = positions.emplace(event.name, groups.size());
    if (is_new) groups.push_back({event.name});
    Steps& group = groups[position->second];
    ++group.count;
    group.seconds += std::chrono::duration<double>(event.duration).count();
    group.flops += event.flops;
    group.bytes += event.bytes;
  }
  std::ranges::sort(groups, std::greater(), &Steps::seconds);
  return groups;
}

void print_profile(const Model& model, const std::vector<Tensor>& inputs) {
  runtime::Profile profile;
  time_call(model, inputs);
  const std::vector<Steps> groups = group_steps(profile.events);
  double total = 0;
  for (const Steps& group : groups) total += group.seconds;

  print_line("\n     time  share  steps            rate  operators");
  for (const Steps& group : groups) {
    const bool computes = group.flops > 0;
    const auto work = static_cast<double>(computes ? group.flops : group.bytes);
    print_line(fmt::format("{:>9}  {:4.0f}%  {:5}  {:6.1f} {:7}  {}", duration_text(group.seconds),
                           100 * group.seconds / total, group.count, work / group.seconds / 1e9,
                           computes ? "GFLOP/s" : "GB/s", group.name));
  }
}

}  // namespace

void bench_model(const Options& options) {
  constexpr size_t fewest_calls = 3;
  constexpr size_t most_calls = 10'000'000;
  const Stopwatch loading;
  const Model model = load(options.model, options.device);
  print_line(fmt::format("load        {}", duration_text(loading.seconds())));

  const std::vector<Tensor> inputs = read_inputs(model, options.inputs);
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
  if (options.profile) print_profile(model, inputs);
}

}  // namespace wick::cli
