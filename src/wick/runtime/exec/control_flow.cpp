#include "wick/runtime/exec/control_flow.h"

#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/interruption.h"
#include "wick/runtime/exec/run.h"

namespace wick::runtime {
namespace {

std::vector<Buffer> run_region(const Region& region, std::vector<void*> inputs,
                               const ControlCall& call) {
  for (const size_t position : region.captures) inputs.push_back(call.inputs[position]);
  return run(*region.plan, inputs, call.bindings);
}

/// Fills one of `parts` equal parts of a result.
void deliver(Device device, const void* source, std::span<std::byte> result, int64_t part = 0,
             int64_t parts = 1) {
  const int64_t bytes = std::ssize(result) / parts;
  copy_memory(device, result.data() + part * bytes, device, source, bytes);
}

}  // namespace

void run_control(const Branch& branch, const ControlCall& call) {
  const bool holds = call.bindings.holds(branch.condition);
  const std::vector<Buffer> outputs =
      run_region(holds ? branch.if_true : branch.if_false, {}, call);
  for (const BranchSize& size : branch.sizes)
    call.bindings.bind(size.symbol, call.bindings.evaluate(holds ? size.if_true : size.if_false));
  for (size_t i = 0; i < outputs.size(); ++i)
    deliver(call.device, outputs[i].data(), call.result(i));
}

void run_control(const Loop& loop, const ControlCall& call) {
  std::vector<std::span<std::byte>> results;
  for (size_t i = 0; i < call.result_count; ++i) results.push_back(call.result(i));
  std::vector<void*> state(call.inputs.begin(), call.inputs.begin() + loop.carried);
  const auto* condition = std::get_if<Region>(&loop.extent);
  const int64_t steps = condition != nullptr ? 0 : call.bindings.evaluate(get<Sym>(loop.extent));
  const auto goes_on = [&] {
    uint8_t flag = 0;
    copy_memory(Device::Cpu, &flag, call.device, run_region(*condition, state, call)[0].data(), 1);
    return flag != 0;
  };
  std::vector<Buffer> outputs;
  InterruptionPoint allow_interruption;
  for (int64_t step = 0; condition != nullptr ? goes_on() : step < steps; ++step) {
    allow_interruption();
    call.bindings.bind(loop.counter, step);
    outputs = run_region(loop.body, state, call);
    for (size_t i = 0; i < loop.carried; ++i) state[i] = outputs[i].data();
    for (size_t i = loop.carried; i < results.size(); ++i)
      deliver(call.device, outputs[i].data(), results[i], step, steps);
  }
  for (size_t i = 0; i < loop.carried; ++i) deliver(call.device, state[i], results[i]);
}

}  // namespace wick::runtime
