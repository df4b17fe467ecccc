// A model's state, and the calls on it. This much of `Model` needs no compiler.
#pragma once

#include <functional>
#include <mutex>

#include "wick/model/executable.h"

namespace wick {

struct Model::Session {
  Argument run(std::span<const Tensor> inputs) const;

  std::shared_ptr<const model::Executable> executable;
  NamedTensors state = executable->initial_state();
  /// Guards the state's elements.
  std::shared_ptr<std::mutex> mutex = std::make_shared<std::mutex>();
  /// From `with_parameters` inside a trace, which compiles nothing of its own.
  NamedTensors traced_parameters;
  std::optional<int64_t> memory_limit;
};

}  // namespace wick
