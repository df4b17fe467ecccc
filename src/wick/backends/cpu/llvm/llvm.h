// Ownership and errors for LLVM's C interface, which is stable across releases and quick to
// compile.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>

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

inline void throw_if(LLVMErrorRef error) {
  if (error != nullptr)
    internal_error(own(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get());
}

}  // namespace wick::cpu
