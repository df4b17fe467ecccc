// The libraries behind accelerators. Each is opened at its first use, so wick runs without them.
#pragma once

#include <dlfcn.h>

#include <initializer_list>

#include "wick/base/error.h"
#include "wick/runtime/devices/accelerator.h"

namespace wick::runtime {

class Driver {
 public:
  virtual ~Driver() = default;
  /// One for each device.
  virtual std::vector<std::string> names() const = 0;
  virtual std::unique_ptr<Accelerator> open(Device device, int index) const = 0;
};

/// These throw `UnsupportedError` if the library is missing or finds no device.
const Driver& opencl_driver();
const Driver& cuda_driver();

/// Machine code for an architecture such as 80, from NVRTC. It needs neither a driver nor a GPU.
std::string compile_cuda(const std::string& source, int architecture);

/// A shared library, which stays loaded. Its functions are declared where they are used, so that
/// building wick takes none of its headers.
class SharedLibrary {
 public:
  /// Opens the first of these files that there is.
  SharedLibrary(std::string_view what, std::initializer_list<const char*> files) {
    for (const char* file : files) handle_ = handle_ != nullptr ? handle_ : dlopen(file, RTLD_NOW);
    check<UnsupportedError>(handle_ != nullptr, "{} is not installed: there is no {}", what,
                            *files.begin());
  }

  template <class Function>
  Function* function(const char* name) const {
    void* const address = dlsym(handle_, name);
    check<UnsupportedError>(address != nullptr, "the driver is too old: it has no {}", name);
    return reinterpret_cast<Function*>(address);
  }

  /// The arguments must have the widths that the function's parameters do.
  template <class Result = int, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return function<Result(Arguments...)>(name)(arguments...);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace wick::runtime
