#include "wick/runtime/exec/launch.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "wick/base/error.h"
#include "wick/ir/kernel.h"
#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/interruption.h"
#include "wick/runtime/exec/workspace.h"
#include "wick/runtime/stats.h"
#include "wick/runtime/threads.h"

namespace wick::runtime {
namespace {

// In cycles: below the first, waking other threads costs more than it saves; the second is the
// least that is worth handing out at a time.
constexpr int64_t parallel_work = 16'000;
constexpr int64_t piece_work = 8'000;
constexpr int64_t pieces_per_thread = 32;
// A launch with more than this for each thread runs in rounds, between which it can be stopped.
constexpr int64_t round_work = 1'000'000'000;

void throw_if(const FaultReport& report) {
  check(report.fault != static_cast<int64_t>(kir::Fault::IndexOutOfRange),
        "an index is out of range: got {} for a dimension of size {}", report.index, report.bound);
  check(report.fault == 0, "integer division by zero");
}

/// Null if the launch has no tasks.
std::vector<int64_t>* parameters_of(const Launch& launch, Sizes& sizes) {
  if (sizes(launch.tasks) <= 0) return nullptr;
  thread_local std::vector<int64_t> parameters;
  parameters.clear();
  for (const Sym& parameter : launch.parameters) parameters.push_back(sizes(parameter));
  counters().launches.fetch_add(1, std::memory_order_relaxed);
  return &parameters;
}

/// Some neighbouring tasks of a launch.
struct Round {
  Code::Entry entry;
  void* const* arrays;
  const int64_t* parameters;
  int64_t scratch_bytes;

  void run(int64_t first, int64_t tasks, int64_t work) const {
    struct {
      const Round& round;
      int64_t first;
      /// Of the earliest tasks that have one, whichever thread ran them.
      FaultReport report;
      int64_t reported_by;
      std::mutex reporting;
    } job{*this, first, {}, tasks, {}};
    const auto run_range = [&job](int64_t begin, int64_t end) {
      thread_local Buffer scratch;
      const auto& [entry, arrays, parameters, scratch_bytes] = job.round;
      void* const memory = scratch_bytes > 0 ? reserve(scratch, scratch_bytes) : nullptr;
      FaultReport report;
      entry(arrays, parameters, job.first + begin, job.first + end, memory, &report);
      if (report.fault == 0) return;
      const std::scoped_lock lock(job.reporting);
      if (begin < job.reported_by) std::tie(job.report, job.reported_by) = std::pair(report, begin);
    };
    if (work < parallel_work) {
      run_range(0, tasks);
    } else {
      const int64_t pieces = std::min(work / piece_work, pieces_per_thread * num_threads());
      parallel_for(tasks, std::max<int64_t>(tasks / pieces, 1), run_range);
    }
    throw_if(job.report);
  }
};

}  // namespace

void DeviceFaults::attach(std::string_view place, std::vector<void*>& arrays,
                          std::vector<int64_t>& parameters) {
  const FaultReport none;
  if (places_.empty()) report_ = copy_to(device_, Device::Cpu, &none, sizeof none);
  arrays.push_back(report_.data());
  parameters.push_back(std::ssize(places_) * kinds);
  places_.push_back(place);
}

void DeviceFaults::raise() {
  if (places_.empty()) return;
  FaultReport report;
  copy_memory(Device::Cpu, &report, device_, report_.data(), sizeof report);
  const std::string_view place = std::exchange(places_, {})[report.fault / kinds];
  report.fault %= kinds;
  place.empty() ? throw_if(report) : within(place, [&] { throw_if(report); });
}

void enqueue(const Launch& launch, std::vector<void*>& arrays, Sizes& sizes, Device device,
             DeviceFaults& faults, std::string_view place) {
  std::vector<int64_t>* const parameters = parameters_of(launch, sizes);
  if (parameters == nullptr) return;
  const Code& code = *launch.code;
  if (code.reports_faults) faults.attach(place, arrays, *parameters);
  accelerator(device).launch(code.kernel.get(), {arrays, *parameters, sizes(launch.tasks),
                                                 code.group_size, sizes(launch.scratch_bytes)});
}

void run_tasks(const Launch& launch, void* const* arrays, Sizes& sizes) {
  const std::vector<int64_t>* const parameters = parameters_of(launch, sizes);
  if (parameters == nullptr) return;
  const int64_t tasks = sizes(launch.tasks);
  const int64_t work = sizes(launch.work);
  Round round{launch.code->entry, arrays, parameters->data(), sizes(launch.scratch_bytes)};
  if (work < round_work) return round.run(0, tasks, work);

  // A signal's handler may launch kernels of its own between the rounds.
  const std::vector<int64_t> own_parameters = *parameters;
  round.parameters = own_parameters.data();
  const int64_t task_work = std::max<int64_t>(work / tasks, 1);
  const int64_t each = std::max(round_work / task_work, pieces_per_thread) * num_threads();
  InterruptionPoint allow_interruption;
  for (int64_t first = 0; first < tasks; first += each) {
    allow_interruption();
    const int64_t count = std::min(each, tasks - first);
    round.run(first, count, count * task_work);
  }
}

void launch(const Launch& launch, std::span<void* const> arrays, Device device) {
  const sym::Bindings none;
  Sizes sizes(none);
  if (!is_accelerator(device)) return run_tasks(launch, arrays.data(), sizes);
  std::vector<void*> arguments(arrays.begin(), arrays.end());
  DeviceFaults faults(device);
  enqueue(launch, arguments, sizes, device, faults, {});
  faults.raise();
}

}  // namespace wick::runtime
