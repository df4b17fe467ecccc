// OpenCL 1.2. Its buffers have no addresses, so each is given a range of the host's that holds
// nothing.
#include <sys/mman.h>

#include <algorithm>

#include "wick/runtime/devices/drivers.h"

namespace wick::runtime {
namespace {

using Handle = void*;
using Status = int32_t;

// The numbers that the specification gives these names.
enum : uint32_t {
  MaxWorkGroupSize = 0x1004,
  MaxMemAllocSize = 0x1010,
  SingleFpConfig = 0x101B,
  GlobalMemSize = 0x101F,
  LocalMemSize = 0x1023,
  DeviceName = 0x102B,
  DoubleFpConfig = 0x1032,
  ProgramBuildLog = 0x1183,
  TypeGpu = 1 << 2,
  TypeOthers = 1 << 1 | 1 << 3,
  MemReadWrite = 1 << 0,
  MemCopyHostPtr = 1 << 5,
  CorrectlyRoundedDivideSqrt = 1 << 7,
};

struct Api {
  SharedLibrary library{"OpenCL", {"libOpenCL.so.1", "libOpenCL.so"}};

  // Those of each launch are looked up once.
  using SetArgument = Status(Handle, uint32_t, size_t, const void*);
  using Enqueue = Status(Handle, Handle, uint32_t, const size_t*, const size_t*, const size_t*,
                         uint32_t, const Handle*, Handle*);
  SetArgument* set_argument = library.function<SetArgument>("clSetKernelArg");
  Enqueue* enqueue = library.function<Enqueue>("clEnqueueNDRangeKernel");
  Status (*flush)(Handle) = library.function<Status(Handle)>("clFlush");
};

const Api& api() {
  static const Api instance;
  return instance;
}

void expect_success(Status status, std::string_view what) {
  constexpr Status allocation_failure = -4;
  constexpr Status out_of_host_memory = -6;
  check(status > allocation_failure || status < out_of_host_memory,
        "the OpenCL device is out of memory or resources in {}", what);
  check(status == 0, "OpenCL failed with the code {} in {}", status, what);
}

void perform(const char* name, auto... arguments) {
  expect_success(api().library.call(name, arguments...), name);
}

/// For a function that returns an object, and takes a place for its status last.
Handle create(const char* name, auto... arguments) {
  Status status = 0;
  Handle object = api().library.call<Handle>(name, arguments..., &status);
  expect_success(status, name);
  return object;
}

std::shared_ptr<void> owned(Handle object, const char* release) {
  return {object, [release](Handle released) { api().library.call(release, released); }};
}

std::string text_of(const char* query, auto... subject) {
  size_t size = 0;
  perform(query, subject..., size_t{0}, nullptr, &size);
  std::string text(size, '\0');
  perform(query, subject..., size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

int64_t number_of(Handle device, uint32_t fact) {
  int64_t value = 0;
  api().library.call("clGetDeviceInfo", device, fact, sizeof value, &value, nullptr);
  return value;
}

/// An error here means that there are none.
std::vector<Handle> list(const char* query, auto... subject) {
  uint32_t count = 0;
  if (api().library.call(query, subject..., uint32_t{0}, nullptr, &count) != 0) return {};
  std::vector<Handle> handles(count);
  if (count > 0) perform(query, subject..., count, handles.data(), nullptr);
  return handles;
}

class OpenCLDevice final : public Accelerator {
 public:
  OpenCLDevice(Device name, Handle id)
      : Accelerator(name, {number_of(id, GlobalMemSize), number_of(id, MaxMemAllocSize),
                           number_of(id, LocalMemSize), number_of(id, MaxWorkGroupSize),
                           number_of(id, DoubleFpConfig) != 0}),
        id_(id),
        context_(create("clCreateContext", nullptr, uint32_t{1}, &id_, nullptr, nullptr)),
        queue_(create("clCreateCommandQueue", context_, id_, uint64_t{0})) {}

  void upload(void* to, const void* from, int64_t size) override {
    // A blocking write waits for the queue, which only a large array is worth.
    constexpr int64_t most_staged = 16 << 20;
    if (size > most_staged) return transfer("clEnqueueWriteBuffer", locate(to), from, size);
    const std::shared_ptr staged =
        owned(create("clCreateBuffer", context_, uint64_t{MemCopyHostPtr}, size, from),
              "clReleaseMemObject");
    copy(locate(to), {staged.get(), 0}, size);
  }
  void download(void* to, const void* from, int64_t size) override {
    transfer("clEnqueueReadBuffer", locate(from), to, size);
  }
  void copy(void* to, const void* from, int64_t size) override {
    copy(locate(to), locate(from), size);
  }
  void wait() override { perform("clFinish", queue_); }

  std::vector<DeviceKernel> build(const std::string& source,
                                  const std::vector<std::string>& names) override {
    const char* const text = source.c_str();
    const std::shared_ptr program =
        owned(create("clCreateProgramWithSource", context_, uint32_t{1}, &text, nullptr),
              "clReleaseProgram");
    std::string options = "-cl-std=CL1.2 -w";
    if ((number_of(id_, SingleFpConfig) & CorrectlyRoundedDivideSqrt) != 0)
      options += " -cl-fp32-correctly-rounded-divide-sqrt";
    if (api().library.call("clBuildProgram", program.get(), uint32_t{1}, &id_, options.c_str(),
                           nullptr, nullptr) != 0) {
      fail("{} cannot build a kernel: {:.2000}", device,
           text_of("clGetProgramBuildInfo", program.get(), id_, ProgramBuildLog));
    }
    std::vector<DeviceKernel> kernels;
    for (const std::string& name : names)
      kernels.push_back(
          owned(create("clCreateKernel", program.get(), name.c_str()), "clReleaseKernel"));
    return kernels;
  }

  void launch(void* kernel, const DeviceLaunch& launch) override {
    // A kernel holds its arguments.
    const std::scoped_lock lock(launch_mutex_);
    uint32_t position = 0;
    const auto pass = [&](size_t size, const void* value) {
      expect_success(api().set_argument(kernel, position++, size, value), "clSetKernelArg");
    };
    for (const void* array : launch.arrays) {
      const Place place = locate(array);
      pass(sizeof place.buffer, &place.buffer);
      pass(sizeof place.offset, &place.offset);
    }
    for (const int64_t& parameter : launch.parameters) pass(sizeof parameter, &parameter);
    pass(std::max<int64_t>(launch.local_bytes, 8), nullptr);
    const size_t local = launch.group_size;
    const size_t global = local * launch.groups;
    expect_success(api().enqueue(queue_, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr),
                   "clEnqueueNDRangeKernel");
    api().flush(queue_);
  }

 private:
  struct Place {
    Handle buffer;
    int64_t offset;
  };
  struct Block {
    Handle buffer;
    int64_t size;
  };

  void* acquire(int64_t size) override {
    Status status = 0;
    Handle buffer = api().library.call<Handle>("clCreateBuffer", context_, uint64_t{MemReadWrite},
                                               size, nullptr, &status);
    if (status != 0) return nullptr;
    void* const address =
        mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address == MAP_FAILED) {
      api().library.call("clReleaseMemObject", buffer);
      return nullptr;
    }
    const std::scoped_lock lock(blocks_mutex_);
    blocks_[static_cast<const std::byte*>(address)] = {buffer, size};
    return address;
  }

  void release(void* address) override {
    const std::scoped_lock lock(blocks_mutex_);
    const Block block = blocks_.extract(static_cast<const std::byte*>(address)).mapped();
    api().library.call("clReleaseMemObject", block.buffer);
    munmap(address, block.size);
  }

  Place locate(const void* address) {
    const auto* const byte = static_cast<const std::byte*>(address);
    const std::scoped_lock lock(blocks_mutex_);
    const auto after = blocks_.upper_bound(byte);
    invariant(after != blocks_.begin(), "an array of a launch lies on its device");
    const auto& [start, block] = *std::prev(after);
    return {block.buffer, byte - start};
  }

  void transfer(const char* function, Place place, const void* host, int64_t size) {
    constexpr uint32_t blocking = 1;
    perform(function, queue_, place.buffer, blocking, place.offset, size, host, uint32_t{0},
            nullptr, nullptr);
  }

  void copy(Place to, Place from, int64_t size) {
    perform("clEnqueueCopyBuffer", queue_, from.buffer, to.buffer, from.offset, to.offset, size,
            uint32_t{0}, nullptr, nullptr);
  }

  Handle id_;
  Handle context_;
  Handle queue_;
  std::mutex launch_mutex_;
  std::mutex blocks_mutex_;
  std::map<const std::byte*, Block> blocks_;
};

class OpenCL final : public Driver {
 public:
  /// Graphics processors come first.
  OpenCL() {
    for (const uint64_t types : {TypeGpu, TypeOthers}) {
      for (Handle platform : list("clGetPlatformIDs"))
        std::ranges::copy(list("clGetDeviceIDs", platform, types), std::back_inserter(ids_));
    }
    check<UnsupportedError>(!ids_.empty(), "OpenCL is installed, but finds no device");
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> names;
    for (Handle id : ids_) names.push_back(text_of("clGetDeviceInfo", id, DeviceName));
    return names;
  }
  std::unique_ptr<Accelerator> open(Device device, int index) const override {
    return std::make_unique<OpenCLDevice>(device, ids_[index]);
  }

 private:
  std::vector<Handle> ids_;
};

}  // namespace

const Driver& opencl_driver() {
  static const Driver& instance = *new OpenCL;
  return instance;
}

}  // namespace wick::runtime
