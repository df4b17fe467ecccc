// CUDA's driver API, in each device's primary context and default stream, and NVRTC.
#include <array>
#include <optional>

#include "wick/runtime/devices/drivers.h"
#include "wick/runtime/disk_cache.h"

namespace wick::runtime {
namespace {

using Handle = void*;

// The numbers that cuda.h gives these names.
enum : int {
  OutOfMemory = 2,
  MaxThreadsPerBlock = 1,
  MaxSharedMemoryPerBlock = 8,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
};

struct Api {
  SharedLibrary library{"NVIDIA's driver", {"libcuda.so.1", "libcuda.so"}};

  // Those of each launch are looked up once.
  using Launch = int(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     Handle, const void**, void**);
  Launch* launch = library.function<Launch>("cuLaunchKernel");
  int (*set_context)(Handle) = library.function<int(Handle)>("cuCtxSetCurrent");
};

const Api& api() {
  static const Api instance;
  return instance;
}

void expect_success(int status, std::string_view what) {
  if (status == 0) return;
  const char* text = nullptr;
  api().library.call("cuGetErrorString", status, &text);
  fail("CUDA failed in {}: {}", what, text != nullptr ? text : "an unknown error");
}

void perform(const char* name, auto... arguments) {
  expect_success(api().library.call(name, arguments...), name);
}

int attribute(int id, int which) {
  int value = 0;
  perform("cuDeviceGetAttribute", &value, which, id);
  return value;
}

int id_at(int index) {
  int id = 0;
  perform("cuDeviceGet", &id, index);
  return id;
}

Accelerator::Limits limits_of(int id) {
  int64_t memory = 0;
  perform("cuDeviceTotalMem_v2", &memory, id);
  return {memory, memory, attribute(id, MaxSharedMemoryPerBlock), attribute(id, MaxThreadsPerBlock),
          true};
}

/// Its addresses are 64-bit integers, which are passed as pointers are.
class CudaDevice final : public Accelerator {
 public:
  CudaDevice(Device name, int id)
      : Accelerator(name, limits_of(id)),
        architecture_(10 * attribute(id, CapabilityMajor) + attribute(id, CapabilityMinor)) {
    perform("cuDevicePrimaryCtxRetain", &context_, id);
  }

  // From pageable memory, this returns once the source has been staged.
  void upload(void* to, const void* from, int64_t size) override {
    here("cuMemcpyHtoDAsync_v2", to, from, size, nullptr);
  }
  void download(void* to, const void* from, int64_t size) override {
    here("cuMemcpyDtoH_v2", to, from, size);
  }
  void copy(void* to, const void* from, int64_t size) override {
    here("cuMemcpyDtoDAsync_v2", to, from, size, nullptr);
  }
  void wait() override { here("cuStreamSynchronize", nullptr); }

  std::vector<DeviceKernel> build(const std::string& source,
                                  const std::vector<std::string>& names) override {
    const std::string key = "cuda_" + cache_key(fmt::format("{}\n{}", architecture_, source));
    std::optional<std::string> image = DiskCache::of_user().read(key);
    if (!image) DiskCache::of_user().write(key, image.emplace(compile_cuda(source, architecture_)));
    Handle loaded = nullptr;
    here("cuModuleLoadData", &loaded, image->data());
    const std::shared_ptr<void> module(loaded,
                                       [this](Handle unused) { free("cuModuleUnload", unused); });
    std::vector<DeviceKernel> kernels;
    for (const std::string& name : names) {
      Handle function = nullptr;
      here("cuModuleGetFunction", &function, loaded, name.c_str());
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
    api().set_context(context_);
    expect_success(api().launch(kernel, launch.groups, 1, 1, launch.group_size, 1, 1,
                                launch.local_bytes, nullptr, arguments.data(), nullptr),
                   "cuLaunchKernel");
  }

 private:
  void here(const char* name, auto... arguments) {
    api().set_context(context_);
    perform(name, arguments...);
  }

  /// Never throws: at exit, the driver may have gone first.
  void free(const char* name, Handle object) {
    api().set_context(context_);
    api().library.call("cuStreamSynchronize", nullptr);
    api().library.call(name, object);
  }

  void* acquire(int64_t size) override {
    void* address = nullptr;
    api().set_context(context_);
    const int status = api().library.call("cuMemAlloc_v2", &address, size);
    if (status == OutOfMemory) return nullptr;
    expect_success(status, "cuMemAlloc");
    return address;
  }
  void release(void* address) override { free("cuMemFree_v2", address); }

  int architecture_;
  Handle context_ = nullptr;
};

class Cuda final : public Driver {
 public:
  Cuda() {
    check<UnsupportedError>(api().library.call("cuInit", 0U) == 0 &&
                                api().library.call("cuDeviceGetCount", &count_) == 0 && count_ > 0,
                            "NVIDIA's driver is installed, but finds no device");
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> names;
    for (int index = 0; index < count_; ++index) {
      std::array<char, 256> name{};
      perform("cuDeviceGetName", name.data(), int{name.size() - 1}, id_at(index));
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
  static const SharedLibrary nvrtc("NVRTC", {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"});
  Handle program = nullptr;
  check(nvrtc.call("nvrtcCreateProgram", &program, source.c_str(), "wick.cu", 0, nullptr,
                   nullptr) == 0,
        "NVRTC cannot start");
  const std::shared_ptr<void> owner(program,
                                    [](Handle done) { nvrtc.call("nvrtcDestroyProgram", &done); });
  const auto fetch = [&](const char* size_of, const char* contents) {
    size_t size = 0;
    nvrtc.call(size_of, program, &size);
    std::string bytes(size, '\0');
    nvrtc.call(contents, program, bytes.data());
    return bytes;
  };
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  // Only the multiply-adds that a kernel asks for are fused, as on the CPU.
  const std::array options{target.c_str(), "--fmad=false", "--disable-warnings"};
  if (nvrtc.call("nvrtcCompileProgram", program, int{options.size()}, options.data()) != 0) {
    fail("NVRTC cannot build a kernel for sm_{}: {:.2000}", architecture,
         fetch("nvrtcGetProgramLogSize", "nvrtcGetProgramLog"));
  }
  return fetch("nvrtcGetCUBINSize", "nvrtcGetCUBIN");
}

}  // namespace wick::runtime
