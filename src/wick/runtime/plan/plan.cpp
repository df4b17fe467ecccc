#include "wick/runtime/plan/plan.h"

#include <algorithm>

#include "wick/base/error.h"
#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/interruption.h"
#include "wick/runtime/exec/launch.h"
#include "wick/runtime/exec/profile.h"
#include "wick/runtime/exec/workspace.h"

namespace wick::runtime {
namespace {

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
      if (is_accelerator(plan_.device) && must_not_follow_a_fault(step)) faults_.raise();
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
  /// After a fault the values are wrong, and neither the host nor the caller may be given them.
  bool must_not_follow_a_fault(const Step& step) const {
    return std::holds_alternative<HostStep>(step.action) ||
           std::ranges::any_of(step.writes(), [&](ArrayId id) {
             return plan_.arrays[id].kind == Array::Kind::Input;
           });
  }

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
    Profile::Event event{step.title(), start, Profile::Clock::now() - start, 0, 0};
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

std::vector<Buffer> run(const Plan& plan, std::span<void* const> inputs, sym::Bindings& bindings) {
  return Call(plan, inputs, bindings).run();
}

}  // namespace wick::runtime
