// Makes objects ready to run. Plans that have the same kernel share one copy of it.
#pragma once

#include "wick/runtime/device.h"
#include "wick/runtime/plan/code.h"

namespace wick::runtime {

/// Null unless something still refers to an object of this name.
std::shared_ptr<const Code> find_code(Device device, const std::string& name);

/// One for each object. That of another architecture is kept, but cannot run.
std::vector<std::shared_ptr<const Code>> load_code(Device device, std::vector<Object> objects);

/// A CPU's kernel from a compiled file. Nothing finds it by its name, which another build chose.
std::shared_ptr<const Code> load_stored_code(Object object);

}  // namespace wick::runtime
