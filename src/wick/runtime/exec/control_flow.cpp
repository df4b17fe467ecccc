#include "wick/runtime/exec/control_flow.h"

#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/interruption.h"

namespace wick::runtime {
namespace {

struct CompiledRegion {
  Plan plan;
  std::vector<size_t> captures;

  std::vector<Buffer> run(std::vector<void*> inputs, ir::HostCall& call) const {
    for (const size_t position : captures) inputs.push_back(call.inputs[position].data);
    return runtime::run(plan, inputs, call.bindings);
  }
};

using Regions = std::vector<CompiledRegion>;

/// Fills one of `parts` equal parts of a result.
void deliver(Device device, const void* source, const ir::HostArray& result, int64_t part = 0,
             int64_t parts = 1) {
  const int64_t bytes = result.numel() / parts * size_of(result.dtype);
  copy_memory(device, static_cast<std::byte*>(result.data) + part * bytes, device, source, bytes);
}

struct BranchStep {
  SymBool condition;
  std::vector<ir::Branch::Size> sizes;
  Regions regions;

  void operator()(ir::HostCall& call) const {
    const bool holds = call.bindings.holds(condition);
    const std::vector<Buffer> outputs = regions[holds ? 0 : 1].run({}, call);
    for (const ir::Branch::Size& size : sizes)
      call.bindings.bind(size.symbol, call.bindings.evaluate(holds ? size.if_true : size.if_false));
    for (size_t i = 0; i < outputs.size(); ++i)
      deliver(regions[0].plan.device, outputs[i].data(), call.result(i));
  }
};

struct LoopStep {
  size_t carried;
  size_t result_count;
  Sym counter;
  /// Without one, the second region says when to stop.
  std::optional<Sym> count;
  Regions regions;

  void operator()(ir::HostCall& call) const {
    std::vector<ir::HostArray> results;
    std::vector<void*> state;
    for (size_t i = 0; i < result_count; ++i) results.push_back(call.result(i));
    for (size_t i = 0; i < carried; ++i) state.push_back(call.inputs[i].data);
    const int64_t steps = call.bindings.evaluate(count.value_or(0));
    std::vector<Buffer> outputs;
    const Device device = regions[0].plan.device;
    const auto goes_on = [&] {
      uint8_t flag = 0;
      copy_memory(Device::Cpu, &flag, device, regions[1].run(state, call)[0].data(), 1);
      return flag != 0;
    };
    InterruptionPoint allow_interruption;
    for (int64_t step = 0; count ? step < steps : goes_on(); ++step) {
      allow_interruption();
      call.bindings.bind(counter, step);
      outputs = regions[0].run(state, call);
      for (size_t i = 0; i < carried; ++i) state[i] = outputs[i].data();
      for (size_t i = carried; i < result_count; ++i)
        deliver(device, outputs[i].data(), results[i], step, steps);
    }
    for (size_t i = 0; i < carried; ++i) deliver(device, state[i], results[i]);
  }
};

}  // namespace

ir::HostFunction control_function(const ir::Host& step, std::vector<Plan> plans) {
  Regions regions;
  for (const ir::Region* region : regions_of(step))
    regions.push_back({std::move(plans[regions.size()]), region->captures});
  if (const auto* branch = std::get_if<ir::Branch>(&step.control))
    return BranchStep{branch->condition, branch->sizes, std::move(regions)};
  const auto& loop = std::get<ir::Loop>(step.control);
  const auto* count = std::get_if<Sym>(&loop.extent);
  return LoopStep{loop.carried, step.results.size(), loop.counter,
                  count != nullptr ? std::optional(*count) : std::nullopt, std::move(regions)};
}

}  // namespace wick::runtime
