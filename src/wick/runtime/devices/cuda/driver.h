// Calling CUDA's driver.
#pragma once

#include "wick/runtime/devices/cuda/api.h"
#include "wick/runtime/devices/drivers.h"

namespace wick::runtime::cuda {

struct Api : DriverLibrary {
  Api();
  WICK_CUDA_FUNCTIONS(WICK_DRIVER_FUNCTION)
};

const Api& api();

void expect_success(Status status, std::string_view what);

void perform(const auto& function, auto... arguments) {
  expect_success(function(arguments...), function.name);
}

inline Address on_device(const void* address) { return reinterpret_cast<Address>(address); }

/// All work goes to the default stream, which is PyTorch's and CuPy's too.
inline constexpr Handle default_stream = nullptr;

/// Makes a context current, and then gives the thread back the one that it had.
class InContext {
 public:
  explicit InContext(Handle context) : is_pushed_(api().cuCtxPushCurrent_v2(context) == 0) {}
  ~InContext() {
    Handle own = nullptr;
    if (is_pushed_) api().cuCtxPopCurrent_v2(&own);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  bool is_pushed_;
};

/// An object from a function that takes a place for it first. Dropping it calls `destroy`.
std::shared_ptr<void> create(const auto& destroy, const auto& function, auto... arguments) {
  Handle object = nullptr;
  perform(function, &object, arguments...);
  return {object, destroy};
}

/// A new event, after the work so far.
std::shared_ptr<void> recorded_event(unsigned flags);

/// Where a library of the toolkit may be, the newest first. They are the file that the setting
/// names, or else those that the loader finds, and those that pip has put beside wick.
std::vector<std::string> places_of(const char* setting_name, std::string_view library,
                                   std::string_view package, int newest_major);

}  // namespace wick::runtime::cuda
