// Makes objects ready to run. Plans that have the same kernel share one copy of it.
#pragma once

#include "wick/runtime/device.h"
#include "wick/runtime/plan/code.h"

namespace wick::runtime {

/// Null unless something still refers to an object of this name.
std::shared_ptr<const Code> find_code(Device device, const std::string& name);

/// One for each object. That of another architecture is kept, but cannot run.
std::vector<std::shared_ptr<const Code>> load_code(Device device, std::vector<Object> objects);

}  // namespace wick::runtime
