// Ownership for LLVM's C interface, which is stable across releases and quick to
// compile.
#pragma once

#include <llvm-c/Core.h>

#include <memory>
#include <string>

#include "wick/base/error.h"

namespace wick::cpu {

template <class T>
auto own(T* handle, void (*dispose)(T*)) {
  return std::unique_ptr<T, void (*)(T*)>(handle, dispose);
}

inline std::string take_message(char* message) {
  return message != nullptr ? own(message, LLVMDisposeMessage).get() : "";
}

}  // namespace wick::cpu
