// Products by NVIDIA's own library.
#pragma once

#include <map>
#include <mutex>

#include "wick/runtime/devices/cuda/driver.h"

namespace wick::runtime::cuda {

class CublasLt {
 public:
  /// Null if none is installed that the driver can take.
  static std::unique_ptr<CublasLt> find(int driver_version);
  explicit CublasLt(const std::string& file) : api_(file) {}

  /// The context must be current, and the same at each call.
  void multiply(const DeviceProduct& product, Handle stream);

 private:
  struct Api : DriverLibrary {
    explicit Api(const std::string& file) : DriverLibrary("cuBLASLt", {file.c_str()}) {}
    WICK_CUBLASLT_FUNCTIONS(WICK_DRIVER_FUNCTION)
  };
  /// All that serves products of one form.
  struct Recipe {
    std::shared_ptr<void> operation, a, b, d;
    Heuristic heuristic;
  };

  Recipe recipe_for(const DeviceProduct& product, uint32_t alignment) const;

  Api api_;
  std::mutex mutex_;
  Handle handle_ = nullptr;
  Address workspace_ = 0;
  std::map<std::array<int64_t, 9>, Recipe> recipes_;
};

}  // namespace wick::runtime::cuda
