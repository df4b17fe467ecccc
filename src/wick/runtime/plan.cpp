#include "wick/runtime/plan.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <utility>

#include "wick/base/overloaded.h"
#include "wick/ir/kernel.h"
#include "wick/runtime/accelerator.h"
#include "wick/runtime/interruption.h"
#include "wick/runtime/profile.h"
#include "wick/runtime/stats.h"
#include "wick/runtime/threads.h"
#include "wick/runtime/workspace.h"
#include "wick/sym/node.h"

namespace wick::runtime {
namespace {

// In cycles: below the first, waking other threads costs more than it saves; the second is the
// least that is worth handing out at a time.
constexpr int64_t parallel_work = 16'000;
constexpr int64_t piece_work = 8'000;
constexpr int64_t pieces_per_thread = 32;
// A launch with more than this for each thread runs in rounds, between which it can be stopped.
constexpr int64_t round_work = 1'000'000'000;

/// Evaluates expressions, and remembers the latest: a model's layers repeat the same few.
class Sizes {
 public:
  explicit Sizes(const sym::Bindings& bindings) : bindings_(bindings) {}

  int64_t operator()(const Sym& expression) {
    if (expression.is_constant()) return expression.value();
    const uint64_t hash = sym::hash_of(expression);
    const size_t slot = (hash >> 32) % slots;
    if (!filled_[slot] || entries_[slot].hash != hash)
      entries_[slot] = {hash, bindings_.evaluate(expression)};
    filled_[slot] = true;
    return entries_[slot].value;
  }
  void forget() { filled_.reset(); }

 private:
  static constexpr size_t slots = 256;
  struct Entry {
    uint64_t hash;
    int64_t value;
  };
  const sym::Bindings& bindings_;
  std::bitset<slots> filled_;
  std::array<Entry, slots> entries_;
};

std::string title_of(const Step& step) { return step.name.empty() ? "copy" : step.name; }

void check_faults(int32_t faults) {
  check((faults & static_cast<int32_t>(kir::Fault::IndexOutOfRange)) == 0,
        "an index is out of range");
  check(faults == 0, "integer division by zero");
}

/// The word through which the launches of one call report to the host. Reading it waits for them,
/// so that is put off for as long as can be.
class DeviceFaults {
 public:
  explicit DeviceFaults(Device device) : device_(device) {}

  /// Adds the word, and the number that stands for this place, to a launch's arguments.
  void attach(std::string_view place, std::vector<void*>& arrays,
              std::vector<int64_t>& parameters) {
    const int32_t none = 0;
    if (places_.empty()) word_ = copy_to(device_, Device::Cpu, &none, sizeof none);
    arrays.push_back(word_.data());
    parameters.push_back(std::ssize(places_) * kinds);
    places_.push_back(place);
  }

  void raise() {
    if (places_.empty()) return;
    int32_t word = 0;
    copy_memory(Device::Cpu, &word, device_, word_.data(), sizeof word);
    const std::string_view place = std::exchange(places_, {})[word / kinds];
    place.empty() ? check_faults(word % kinds) : within(place, [&] { check_faults(word % kinds); });
  }

 private:
  static constexpr int32_t kinds = 4;
  Device device_;
  Buffer word_;
  std::vector<std::string_view> places_;
};

/// Null if the launch has no tasks.
std::vector<int64_t>* parameters_of(const Launch& launch, Sizes& sizes) {
  if (sizes(launch.tasks) <= 0) return nullptr;
  thread_local std::vector<int64_t> parameters;
  parameters.clear();
  for (const Sym& parameter : launch.parameters) parameters.push_back(sizes(parameter));
  counters().launches.fetch_add(1, std::memory_order_relaxed);
  return &parameters;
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
      std::atomic<int32_t> faults;
    } job{*this, first, 0};
    const auto run_range = [&job](int64_t begin, int64_t end) {
      thread_local Buffer scratch;
      const auto& [entry, arrays, parameters, scratch_bytes] = job.round;
      void* const memory = scratch_bytes > 0 ? reserve(scratch, scratch_bytes) : nullptr;
      if (const int32_t faults =
              entry(arrays, parameters, job.first + begin, job.first + end, memory))
        job.faults |= faults;
    };
    if (work < parallel_work) {
      run_range(0, tasks);
    } else {
      const int64_t pieces = std::min(work / piece_work, pieces_per_thread * num_threads());
      parallel_for(tasks, std::max<int64_t>(tasks / pieces, 1), run_range);
    }
    check_faults(job.faults);
  }
};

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

class Call {
 public:
  Call(const Plan& plan, std::span<void* const> inputs, sym::Bindings& bindings)
      : plan_(plan),
        inputs_(inputs),
        bindings_(bindings),
        sizes_(bindings),
        outputs_(plan.output_count),
        device_blocks_(is_accelerator(plan.device) ? plan.block_count : 0),
        faults_(plan.device) {
    workspace_->blocks.resize(std::max<size_t>(workspace_->blocks.size(), plan.block_count));
    workspace_->addresses.assign(plan.arrays.size(), nullptr);
  }

  std::vector<Buffer> run() {
    Profile* const profile = Profile::current();
    InterruptionPoint allow_interruption;
    for (const Step& step : plan_.steps) {
      if (&step != plan_.steps.data()) allow_interruption();
      const auto start = profile != nullptr ? Profile::Clock::now() : Profile::Clock::time_point();
      const size_t recorded = profile != nullptr ? profile->events.size() : 0;
      if (std::holds_alternative<HostStep>(step.action)) faults_.raise();
      try {
        std::visit([&](const auto& action) { perform(action, step); }, step.action);
      } catch (Error& error) {
        if (!step.name.empty()) error.add_context(step.name);
        throw;
      }
      // A branch or a loop shows as the steps of its regions.
      if (profile != nullptr && !step.arrays.empty() && profile->events.size() == recorded)
        record(*profile, step, start);
    }
    faults_.raise();
    return std::move(outputs_);
  }

 private:
  int64_t bytes_of(const Array& array) {
    return (Sym(sizes_(array.count)) * size_of(array.dtype)).value();
  }

  /// An array gets its memory when it is first used, by when its size is known.
  void* address(ArrayId id) {
    void*& address = workspace_->addresses[id];
    if (address != nullptr) return address;
    const Array& array = plan_.arrays[id];
    switch (array.kind) {
      case Array::Kind::Input: return address = inputs_[array.position];
      case Array::Kind::Constant: return address = array.constant.data();
      case Array::Kind::Temporary:
        return address = is_accelerator(plan_.device)
                             ? reserve_on_device(array)
                             : reserve(workspace_->blocks[array.position], bytes_of(array));
      case Array::Kind::Output:
        outputs_[array.position] = allocate_on(plan_.device, bytes_of(array));
        return address = outputs_[array.position].data();
    }
    return nullptr;
  }

  void* reserve_on_device(const Array& array) {
    Buffer& block = device_blocks_[array.position];
    if (block.data() == nullptr || block.size() < bytes_of(array))
      block = allocate_on(plan_.device, bytes_of(array));
    return block.data();
  }

  void perform(const Launch& action, const Step& step) {
    workspace_->arguments.clear();
    for (const ArrayId id : step.arrays) workspace_->arguments.push_back(address(id));
    if (!is_accelerator(plan_.device))
      return run_tasks(action, workspace_->arguments.data(), sizes_);
    enqueue(action, workspace_->arguments, sizes_, plan_.device, faults_, step.name);
  }

  void perform(const HostStep& action, const Step& step) {
    const bool is_remote = is_accelerator(plan_.device) && !action.runs_plans;
    std::vector<Buffer> copies(is_remote ? step.arrays.size() : 0);
    const auto array = [&](size_t i) {
      sizes_.forget();  // The step may bind symbols at any point.
      ir::HostArray given{address(step.arrays[i]), plan_.arrays[step.arrays[i]].dtype,
                          bindings_.evaluate(action.sizes[i])};
      if (!is_remote) return given;
      const int64_t bytes = given.numel() * size_of(given.dtype);
      copies[i] = i < step.written ? Buffer::allocate(bytes)
                                   : copy_to(Device::Cpu, plan_.device, given.data, bytes);
      given.data = copies[i].data();
      return given;
    };
    ir::HostCall call{{}, bindings_, array};
    for (size_t i = step.written; i < step.arrays.size(); ++i) call.inputs.push_back(array(i));
    action.function(call);
    sizes_.forget();
    for (size_t i = 0; is_remote && i < step.written; ++i)
      copy_memory(plan_.device, address(step.arrays[i]), Device::Cpu, copies[i].data(),
                  copies[i].size());
  }

  void perform(const sym::Assertion& action, const Step&) {
    if (bindings_.holds(action.condition)) return;
    fail("{} (expected {}, but {})", action.message, action.condition,
         bindings_.describe(action.condition.as_int()));
  }

  void record(Profile& profile, const Step& step, Profile::Clock::time_point start) {
    synchronize(plan_.device);
    Profile::Event event{title_of(step), start, Profile::Clock::now() - start, 0, 0};
    if (const auto* action = std::get_if<Launch>(&step.action))
      event.flops = bindings_.evaluate(action->flops);
    for (const ArrayId id : step.arrays) event.bytes += bytes_of(plan_.arrays[id]);
    profile.events.push_back(std::move(event));
  }

  const Plan& plan_;
  std::span<void* const> inputs_;
  sym::Bindings& bindings_;
  Sizes sizes_;
  std::vector<Buffer> outputs_;
  BorrowedWorkspace workspace_ = borrow_workspace();
  /// An accelerator keeps its own memory between calls.
  std::vector<Buffer> device_blocks_;
  DeviceFaults faults_;
};

}  // namespace

void launch(const Launch& launch, std::span<void* const> arrays, Device device) {
  const sym::Bindings none;
  Sizes sizes(none);
  if (!is_accelerator(device)) return run_tasks(launch, arrays.data(), sizes);
  std::vector<void*> arguments(arrays.begin(), arrays.end());
  DeviceFaults faults(device);
  enqueue(launch, arguments, sizes, device, faults, {});
  faults.raise();
}

std::vector<Buffer> run(const Plan& plan, std::span<void* const> inputs, sym::Bindings& bindings) {
  return Call(plan, inputs, bindings).run();
}

std::string to_string(const Plan& plan) {
  const auto name = [&](ArrayId id) {
    constexpr std::array kinds{"input", "constant", "block", "output"};
    const Array& array = plan.arrays[id];
    const int64_t number = array.kind == Array::Kind::Constant ? id : array.position;
    return fmt::format("{}{}:{}[{}]", kinds.at(static_cast<size_t>(array.kind)), number,
                       array.dtype, array.count);
  };
  const auto names = [&](std::span<const ArrayId> ids) {
    std::vector<std::string> each;
    std::ranges::transform(ids, std::back_inserter(each), name);
    return join(each);
  };
  const Overloaded head{
      [](const Launch& action) { return fmt::format("launch {} tasks", action.tasks); },
      [](const HostStep&) { return std::string("host"); },
      [](const sym::Assertion& action) { return fmt::format("assert {}", action.condition); }};
  std::string text;
  for (const Step& step : plan.steps) {
    text += std::visit(head, step.action);
    if (!step.arrays.empty())
      text +=
          fmt::format(" ({}): {} <- {}", title_of(step), names(step.writes()), names(step.reads()));
    text += '\n';
  }
  return text;
}

}  // namespace wick::runtime
