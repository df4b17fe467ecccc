// From a kernel's text to what the driver loads. It needs neither a driver nor a GPU.
#pragma once

#include <optional>
#include <span>

#include "wick/runtime/devices/cuda/api.h"
#include "wick/runtime/devices/drivers.h"

namespace wick::runtime::cuda {

/// Versions are as the driver gives them, such as 12040, and architectures such as 90.
struct Machine {
  int driver;
  int architecture;
};

/// What an NVRTC of this version should compile for, as "sm_80" or "compute_90", if the machine can
/// take anything that it makes.
std::optional<std::string> nvrtc_target(int version, std::span<const int> architectures,
                                        Machine machine);

class Nvrtc {
 public:
  /// The newest that suits the machine. Throws `UnsupportedError` if none does.
  explicit Nvrtc(Machine machine);

  /// It keeps what it has made in the disk cache.
  std::string image_of(const std::string& source) const;

 private:
  struct Api : DriverLibrary {
    explicit Api(const std::string& file) : DriverLibrary("NVRTC", {file.c_str()}) {}
    WICK_NVRTC_FUNCTIONS(WICK_DRIVER_FUNCTION)
  };

  std::string compile(const std::string& source) const;

  std::unique_ptr<const Api> api_;
  /// The library's file and version.
  std::string identity_;
  std::string target_;
};

}  // namespace wick::runtime::cuda
