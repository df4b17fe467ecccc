#include "wick/runtime/plan.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>

#include "wick/base/overloaded.h"
#include "wick/ir/kernel.h"
#include "wick/runtime/huge_pages.h"
#include "wick/runtime/profile.h"
#include "wick/runtime/stats.h"
#include "wick/runtime/threads.h"
#include "wick/sym/node.h"

namespace wick::runtime {
namespace {

// In cycles: below the first, waking other threads costs more than it saves; the second is the
// least that is worth handing out at a time.
constexpr int64_t parallel_work = 16'000;
constexpr int64_t piece_work = 8'000;
constexpr int64_t pieces_per_thread = 32;

/// Memory that only grows, and keeps nothing when it does.
void* reserve(Buffer& block, int64_t bytes) {
  if (block.data() == nullptr || block.size() < bytes) {
    // Headroom, so that slowly rising sizes seldom allocate.
    const int64_t size = std::max(bytes, block.size() + block.size() / 2);
    block = {};
    block = allocate_lasting(size);
  }
  return block.data();
}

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

void run_tasks(const Launch& launch, void* const* arrays, Sizes& sizes) {
  const int64_t tasks = sizes(launch.tasks);
  if (tasks <= 0) return;
  thread_local std::vector<int64_t> parameters;
  parameters.clear();
  for (const Sym& parameter : launch.parameters) parameters.push_back(sizes(parameter));
  counters().launches.fetch_add(1, std::memory_order_relaxed);

  struct {
    Code::Entry entry;
    void* const* arrays;
    const int64_t* parameters;
    int64_t scratch_bytes;
    std::atomic<int32_t> faults;
  } job{launch.code->entry, arrays, parameters.data(), sizes(launch.scratch_bytes), 0};
  const auto run_range = [&job](int64_t begin, int64_t end) {
    thread_local Buffer scratch;
    void* const memory = job.scratch_bytes > 0 ? reserve(scratch, job.scratch_bytes) : nullptr;
    if (const int32_t faults = job.entry(job.arrays, job.parameters, begin, end, memory))
      job.faults |= faults;
  };
  const int64_t work = sizes(launch.work);
  if (work < parallel_work) {
    run_range(0, tasks);
  } else {
    const int64_t pieces = std::min(work / piece_work, pieces_per_thread * num_threads());
    parallel_for(tasks, std::max<int64_t>(tasks / pieces, 1), run_range);
  }
  check((job.faults & static_cast<int32_t>(kir::Fault::IndexOutOfRange)) == 0,
        "an index is out of range");
  check(job.faults == 0, "integer division by zero");
}

/// What one call needs for itself. Each thread keeps its own between calls, so that a warm call
/// allocates only its outputs.
struct Workspace {
  std::vector<Buffer> blocks;
  std::vector<void*> addresses;
  std::vector<void*> arguments;
};

class Call {
 public:
  Call(const Plan& plan, std::span<void* const> inputs, sym::Bindings& bindings)
      : plan_(plan),
        inputs_(inputs),
        bindings_(bindings),
        sizes_(bindings),
        outputs_(plan.output_count) {
    if (!idle().empty()) {
      workspace_ = std::move(idle().back());
      idle().pop_back();
    }
    workspace_.blocks.resize(std::max<size_t>(workspace_.blocks.size(), plan.block_count));
    workspace_.addresses.assign(plan.arrays.size(), nullptr);
  }
  ~Call() { idle().push_back(std::move(workspace_)); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  std::vector<Buffer> run() {
    Profile* const profile = Profile::current();
    for (const Step& step : plan_.steps) {
      const auto start = profile != nullptr ? Profile::Clock::now() : Profile::Clock::time_point();
      const size_t recorded = profile != nullptr ? profile->events.size() : 0;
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
    return std::move(outputs_);
  }

 private:
  static std::vector<Workspace>& idle() {
    thread_local std::vector<Workspace> workspaces;
    return workspaces;
  }

  int64_t bytes_of(const Array& array) {
    return (Sym(sizes_(array.count)) * size_of(array.dtype)).value();
  }

  /// An array gets its memory when it is first used, by when its size is known.
  void* address(ArrayId id) {
    void*& address = workspace_.addresses[id];
    if (address != nullptr) return address;
    const Array& array = plan_.arrays[id];
    switch (array.kind) {
      case Array::Kind::Input: return address = inputs_[array.position];
      case Array::Kind::Constant: return address = array.constant.data();
      case Array::Kind::Temporary:
        return address = reserve(workspace_.blocks[array.position], bytes_of(array));
      case Array::Kind::Output:
        outputs_[array.position] = Buffer::allocate(bytes_of(array));
        return address = outputs_[array.position].data();
    }
    return nullptr;
  }

  void perform(const Launch& action, const Step& step) {
    workspace_.arguments.clear();
    for (const ArrayId id : step.arrays) workspace_.arguments.push_back(address(id));
    run_tasks(action, workspace_.arguments.data(), sizes_);
  }

  void perform(const HostStep& action, const Step& step) {
    // The step may bind symbols at any point.
    const auto array = [&](size_t i) {
      sizes_.forget();
      return ir::HostArray{address(step.arrays[i]), plan_.arrays[step.arrays[i]].dtype,
                           bindings_.evaluate(action.sizes[i])};
    };
    ir::HostCall call{{}, bindings_, array};
    for (size_t i = step.written; i < step.arrays.size(); ++i) call.inputs.push_back(array(i));
    action.function(call);
    sizes_.forget();
  }

  void perform(const sym::Assertion& action, const Step&) {
    if (bindings_.holds(action.condition)) return;
    fail("{} (expected {}, but {})", action.message, action.condition,
         bindings_.describe(action.condition.as_int()));
  }

  void record(Profile& profile, const Step& step, Profile::Clock::time_point start) {
    Profile::Event event{step.name, start, Profile::Clock::now() - start, 0, 0};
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
  Workspace workspace_;
};

}  // namespace

void launch(const Launch& launch, void* const* arrays, const sym::Bindings& bindings) {
  Sizes sizes(bindings);
  run_tasks(launch, arrays, sizes);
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
      text += fmt::format(" ({}): {} <- {}", step.name, names(step.writes()), names(step.reads()));
    text += '\n';
  }
  return text;
}

}  // namespace wick::runtime
