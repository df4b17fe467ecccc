#pragma once

#include <functional>

#include "wick/base/error.h"

namespace wick::formats {

/// Is given each fault that a reader can go on from.
using OnFault = std::function<void(const Error&)>;

/// With no `on_fault`, an error passes through.
void attempt(const OnFault& on_fault, const auto& work) {
  try {
    work();
  } catch (const Error& error) {
    if (!on_fault) throw;
    on_fault(error);
  }
}

}  // namespace wick::formats
