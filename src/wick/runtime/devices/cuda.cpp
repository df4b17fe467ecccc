// CUDA's driver API, in each device's primary context and default stream, and NVRTC.
#include <array>
#include <optional>

#include "wick/runtime/devices/cuda_api.h"
#include "wick/runtime/devices/drivers.h"
#include "wick/runtime/disk_cache.h"

namespace wick::runtime {
namespace {

using namespace cuda;

struct Api : DriverLibrary {
  Api() : DriverLibrary("NVIDIA's driver", {"libcuda.so.1", "libcuda.so"}) {}
  WICK_CUDA_FUNCTIONS(WICK_DRIVER_FUNCTION)
};

struct Nvrtc : DriverLibrary {
  Nvrtc() : DriverLibrary("NVRTC", {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"}) {}
  WICK_NVRTC_FUNCTIONS(WICK_DRIVER_FUNCTION)
};

Address on_device(const void* address) { return reinterpret_cast<Address>(address); }

const Api& api() {
  static const Api instance;
  return instance;
}

void expect_success(int status, std::string_view what) {
  if (status == 0) return;
  const char* text = nullptr;
  api().cuGetErrorString(status, &text);
  fail("CUDA failed in {}: {}", what, text != nullptr ? text : "an unknown error");
}

void perform(const auto& function, auto... arguments) {
  expect_success(function(arguments...), function.name);
}

int attribute(int id, int which) {
  int value = 0;
  perform(api().cuDeviceGetAttribute, &value, which, id);
  return value;
}

int id_at(int index) {
  int id = 0;
  perform(api().cuDeviceGet, &id, index);
  return id;
}

DeviceLimits limits_of(int id) {
  size_t total = 0;
  perform(api().cuDeviceTotalMem_v2, &total, id);
  const auto memory = static_cast<int64_t>(total);
  return {memory, memory, attribute(id, MaxSharedMemoryPerBlock), attribute(id, MaxThreadsPerBlock),
          true};
}

class CudaDevice final : public Accelerator {
 public:
  CudaDevice(Device name, int id)
      : Accelerator(name, limits_of(id)),
        architecture_(10 * attribute(id, CapabilityMajor) + attribute(id, CapabilityMinor)) {
    perform(api().cuDevicePrimaryCtxRetain, &context_, id);
  }

  // From pageable memory, this returns once the source has been staged.
  void upload(void* to, const void* from, int64_t size) override {
    here(api().cuMemcpyHtoDAsync_v2, on_device(to), from, size, nullptr);
  }
  void download(void* to, const void* from, int64_t size) override {
    here(api().cuMemcpyDtoH_v2, to, on_device(from), size);
  }
  void copy(void* to, const void* from, int64_t size) override {
    here(api().cuMemcpyDtoDAsync_v2, on_device(to), on_device(from), size, nullptr);
  }
  void wait() override { here(api().cuStreamSynchronize, nullptr); }

  std::vector<DeviceKernel> build(const std::string& source,
                                  const std::vector<std::string>& names) override {
    const std::string key = "cuda_" + cache_key(fmt::format("{}\n{}", architecture_, source));
    std::optional<std::string> image = DiskCache::of_user().read(key);
    if (!image) DiskCache::of_user().write(key, image.emplace(compile_cuda(source, architecture_)));
    Handle loaded = nullptr;
    here(api().cuModuleLoadData, &loaded, image->data());
    const std::shared_ptr<void> module(
        loaded, [this](Handle unused) { free(api().cuModuleUnload, unused); });
    std::vector<DeviceKernel> kernels;
    for (const std::string& name : names) {
      Handle function = nullptr;
      here(api().cuModuleGetFunction, &function, loaded, name.c_str());
      kernels.emplace_back(module, function);
    }
    return kernels;
  }

  void launch(void* kernel, const DeviceLaunch& launch) override {
    check<UnsupportedError>(launch.groups <= INT32_MAX, "cannot launch {} groups on {}",
                            launch.groups, device);
    std::vector<const void*> arguments;
    for (void* const& array : launch.arrays) arguments.push_back(&array);
    for (const int64_t& parameter : launch.parameters) arguments.push_back(&parameter);
    here(api().cuLaunchKernel, kernel, launch.groups, 1, 1, launch.group_size, 1, 1,
         launch.local_bytes, nullptr, arguments.data(), nullptr);
  }

 private:
  void here(const auto& function, auto... arguments) {
    api().cuCtxSetCurrent(context_);
    perform(function, arguments...);
  }

  /// Never throws: at exit, the driver may have gone first.
  void free(const auto& function, auto object) {
    api().cuCtxSetCurrent(context_);
    api().cuStreamSynchronize(nullptr);
    function(object);
  }

  void* acquire(int64_t size) override {
    Address address = 0;
    api().cuCtxSetCurrent(context_);
    const Status status = api().cuMemAlloc_v2(&address, size);
    if (status == OutOfMemory) return nullptr;
    expect_success(status, api().cuMemAlloc_v2.name);
    return reinterpret_cast<void*>(address);
  }
  void release(void* address) override { free(api().cuMemFree_v2, on_device(address)); }

  int architecture_;
  Handle context_ = nullptr;
};

class Cuda final : public Driver {
 public:
  Cuda() {
    check<UnsupportedError>(
        api().cuInit(0U) == 0 && api().cuDeviceGetCount(&count_) == 0 && count_ > 0,
        "NVIDIA's driver is installed, but finds no device");
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> names;
    for (int index = 0; index < count_; ++index) {
      std::array<char, 256> name{};
      perform(api().cuDeviceGetName, name.data(), int{name.size() - 1}, id_at(index));
      names.emplace_back(name.data());
    }
    return names;
  }
  std::unique_ptr<Accelerator> open(Device device, int index) const override {
    return std::make_unique<CudaDevice>(device, id_at(index));
  }

 private:
  int count_ = 0;
};

}  // namespace

const Driver& cuda_driver() {
  static const Driver& instance = *new Cuda;
  return instance;
}

std::string compile_cuda(const std::string& source, int architecture) {
  static const Nvrtc nvrtc;
  Handle program = nullptr;
  check(nvrtc.nvrtcCreateProgram(&program, source.c_str(), "wick.cu", 0, nullptr, nullptr) == 0,
        "NVRTC cannot start");
  const std::shared_ptr<void> owner(program, [](Handle done) { nvrtc.nvrtcDestroyProgram(&done); });
  const auto fetch = [&](const auto& size_of, const auto& contents) {
    size_t size = 0;
    size_of(program, &size);
    std::string bytes(size, '\0');
    contents(program, bytes.data());
    return bytes;
  };
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  // Only the multiply-adds that a kernel asks for are fused, as on the CPU.
  const std::array options{target.c_str(), "--fmad=false", "--disable-warnings"};
  if (nvrtc.nvrtcCompileProgram(program, int{options.size()}, options.data()) != 0) {
    fail("NVRTC cannot build a kernel for sm_{}: {:.2000}", architecture,
         fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog));
  }
  return fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
}

}  // namespace wick::runtime
