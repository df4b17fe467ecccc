// A compiled file that holds nothing but a plan.
#pragma once

#include "wick/runtime/plan/coding.h"

namespace wick::testing {

inline std::string plan_to_bytes(const runtime::Plan& plan) {
  runtime::FileWriter file;
  return join(file.finish(runtime::to_section(file, plan)), "");
}

inline runtime::Plan plan_from_bytes(std::string_view bytes) {
  const Buffer file = copy_bytes(bytes);
  return runtime::from_section<runtime::Plan>(file, runtime::checked_root(file));
}

}  // namespace wick::testing
