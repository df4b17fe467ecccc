#include "wick/runtime/exec/control_flow.h"

#include <algorithm>

#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/budget.h"
#include "wick/runtime/exec/interruption.h"
#include "wick/runtime/exec/run.h"

namespace wick::runtime {
namespace {

/// Room for the parameters, and then the arrays that the region captures.
std::vector<void*> inputs_of(const Region& region, size_t parameters, const ControlCall& call) {
  std::vector<void*> inputs(parameters);
  for (const size_t position : region.captures) inputs.push_back(call.inputs[position]);
  return inputs;
}

void deliver(Device device, const void* source, std::span<std::byte> result) {
  copy_memory(device, result.data(), device, source, std::ssize(result));
}

/// Asks a while loop's condition.
class Condition {
 public:
  Condition(const Region& region, size_t carried, const ControlCall& call)
      : plan_(*region.plan),
        call_(call),
        inputs_(inputs_of(region, carried, call)),
        flag_(allocate_on(call.device, 1)) {}

  bool holds(std::span<void* const> state) {
    std::ranges::copy(state, inputs_.begin());
    void* const destination = flag_.data();
    run_into({&destination, 1}, plan_, inputs_, call_.bindings);
    uint8_t flag = 0;
    copy_memory(Device::Cpu, &flag, call_.device, destination, 1);
    return flag != 0;
  }

 private:
  const Plan& plan_;
  const ControlCall& call_;
  std::vector<void*> inputs_;
  Buffer flag_;
};

}  // namespace

void run_control(const Branch& branch, const ControlCall& call) {
  const bool holds = call.bindings.holds(branch.condition);
  const Region& taken = holds ? branch.if_true : branch.if_false;
  const std::vector<Buffer> outputs = run(*taken.plan, inputs_of(taken, 0, call), call.bindings);
  for (const BranchSize& size : branch.sizes)
    call.bindings.bind(size.symbol, call.bindings.evaluate(holds ? size.if_true : size.if_false));
  for (size_t i = 0; i < outputs.size(); ++i)
    deliver(call.device, outputs[i].data(), call.result(i));
}

// The body writes a stacked output straight to its place, and the state to the result and a spare
// array in turns. Where the steps are counted, the last turn is the result's.
void run_control(const Loop& loop, const ControlCall& call) {
  std::vector<std::span<std::byte>> results;
  std::vector<Buffer> spares;
  for (size_t i = 0; i < call.result_count; ++i) results.push_back(call.result(i));
  Charge charge;
  for (const std::span<std::byte> carried : std::span(results).first(loop.carried)) {
    charge.add(std::ssize(carried));
    spares.push_back(allocate_on(call.device, std::ssize(carried)));
  }
  std::vector<void*> inputs = inputs_of(loop.body, loop.carried, call);
  std::vector<void*> outputs(results.size());
  const std::span state = std::span(inputs).first(loop.carried);
  std::ranges::copy(call.inputs.first(loop.carried), state.begin());

  std::optional<Condition> condition;
  if (const auto* region = std::get_if<Region>(&loop.extent))
    condition.emplace(*region, loop.carried, call);
  const int64_t steps = condition ? 0 : call.bindings.evaluate(get<Sym>(loop.extent));
  InterruptionPoint allow_interruption;
  for (int64_t step = 0; condition ? condition->holds(state) : step < steps; ++step) {
    allow_interruption();
    call.bindings.bind(loop.counter, step);
    for (size_t i = 0; i < loop.carried; ++i)
      outputs[i] = (steps - step) % 2 != 0 ? results[i].data() : spares[i].data();
    for (size_t i = loop.carried; i < results.size(); ++i)
      outputs[i] = results[i].data() + step * (std::ssize(results[i]) / steps);
    run_into(outputs, *loop.body.plan, inputs, call.bindings);
    std::copy_n(outputs.begin(), loop.carried, state.begin());
  }
  for (size_t i = 0; i < loop.carried; ++i) {
    if (state[i] != results[i].data()) deliver(call.device, state[i], results[i]);
  }
}

}  // namespace wick::runtime
