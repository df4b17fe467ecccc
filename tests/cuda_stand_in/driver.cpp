// The calls that wick makes of the driver, for one H100, held to the rules in its reference.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "stand_in.h"

// The header has the name for a later version of it.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);

namespace stand_in {
namespace {

using Work = std::function<void()>;
using Graph = std::vector<Work>;

constexpr size_t memory_bytes = size_t{16} << 30;
constexpr size_t page = 4096;
/// With this bit, the host cannot use an address.
constexpr CUdeviceptr device_bit = CUdeviceptr{1} << 60;

struct Stream {
  bool is_blocking;
  std::optional<Graph> capture;
};

struct Event {
  bool is_timed;
  /// How much work it comes after.
  size_t position = 0;
  std::shared_ptr<std::chrono::steady_clock::time_point> time =
      std::make_shared<std::chrono::steady_clock::time_point>();
};

struct Device {
  std::mutex mutex;
  /// Sizes by address.
  std::map<CUdeviceptr, size_t> memory;
  std::map<const void*, size_t> pinned;
  size_t used = 0;
  std::deque<Work> queue;
  size_t done = 0;
  std::map<std::string, int64_t, std::less<>> counts;
};

Device& device = *new Device;
thread_local std::vector<CUcontext> contexts;
thread_local bool is_capturing = false;

CUcontext primary() { return reinterpret_cast<CUcontext>(&device); }

void run_until(size_t position) {
  require(!is_capturing, "a thread waits while it captures");
  while (device.done < position) {
    const Work work = std::move(device.queue.front());
    device.queue.pop_front();
    ++device.done;
    work();
  }
}
void run_all() { run_until(device.done + device.queue.size()); }

bool is_pinned(const void* address) {
  const auto after = device.pinned.upper_bound(address);
  return after != device.pinned.begin() &&
         address < static_cast<const char*>(std::prev(after)->first) + std::prev(after)->second;
}

size_t in_pages(size_t size) { return (size + page - 1) / page * page; }

template <class T>
T& object(void* handle) {
  return *static_cast<T*>(handle);
}

CUresult give(auto* place, auto value) {
  *place = value;
  return CUDA_SUCCESS;
}

}  // namespace

bool is_dry() {
  const char* mode = std::getenv("WICK_STAND_IN");
  return mode != nullptr && std::string_view(mode) == "dry";
}

CUresult in_context(const std::function<void()>& call) try {
  const std::scoped_lock lock(device.mutex);
  require(!contexts.empty() && contexts.back() == primary(), "the context is not current");
  call();
  return CUDA_SUCCESS;
} catch (const std::runtime_error& error) {
  fmt::print(stderr, "CUDA's stand-in: {}\n", error.what());
  return CUDA_ERROR_INVALID_VALUE;
}

void* on_host(CUdeviceptr address, size_t size) {
  const auto after = device.memory.upper_bound(address);
  require(after != device.memory.begin() &&
              address + size <= std::prev(after)->first + std::prev(after)->second,
          "{} bytes at {:#x} are not the device's", size, address);
  return reinterpret_cast<void*>(address ^ device_bit);
}

void enqueue(CUstream stream, Work work) {
  if (stream == nullptr) return device.queue.push_back(std::move(work));
  std::optional<Graph>& capture = object<Stream>(stream).capture;
  require(capture.has_value(), "other streams than the default one are only for capturing");
  if (capture) capture->push_back(std::move(work));
}

}  // namespace stand_in

using namespace stand_in;

/// For the tests: "queued" work, "contexts" of this thread, or how often a function was called.
extern "C" int64_t stand_in_count(const char* name) {
  const std::scoped_lock lock(device.mutex);
  device.counts["queued"] = std::ssize(device.queue);
  device.counts["contexts"] = std::ssize(contexts);
  return device.counts[name];
}

CUresult cuInit(unsigned flags) { return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }
CUresult cuGetErrorString(CUresult, const char** text) {
  return give(text, "the stand-in refused");
}
CUresult cuDriverGetVersion(int* version) { return give(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* id, int index) {
  return index == 0 ? give(id, 0) : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::strncpy(name, "a stand-in for an H100", size);
  return CUDA_SUCCESS;
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return give(bytes, memory_bytes); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return give(value, 1024);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return give(value, int{shared_bytes});
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 132);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, 9);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, 0);
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return give(context, primary()); }
CUresult cuCtxPushCurrent(CUcontext context) { return give(&contexts.emplace_back(), context); }
CUresult cuCtxPopCurrent(CUcontext* context) {
  if (contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *context = contexts.back();
  contexts.pop_back();
  return CUDA_SUCCESS;
}

// Memory

/// It holds NaNs, and ends at a page that cannot be touched.
CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  *address = 0;
  const CUresult result = in_context([&] {
    require(size > 0 && !is_capturing, "an allocation of nothing, or while capturing");
    if (size > memory_bytes - device.used) return;
    auto* const start =
        static_cast<char*>(mmap(nullptr, in_pages(size) + page, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start + in_pages(size), page, PROT_NONE);
    if (!is_dry()) std::memset(start, 0xff, in_pages(size));
    *address =
        reinterpret_cast<CUdeviceptr>(start + (in_pages(size) - size) / 256 * 256) | device_bit;
    device.used += device.memory[*address] = size;
  });
  return result == CUDA_SUCCESS && *address == 0 ? CUDA_ERROR_OUT_OF_MEMORY : result;
}

CUresult cuMemFree(CUdeviceptr address) {
  return in_context([&] {
    require(device.memory.contains(address), "it frees what was not allocated");
    run_all();
    const size_t size = device.memory.extract(address).mapped();
    device.used -= size;
    munmap(reinterpret_cast<void*>((address ^ device_bit) / page * page), in_pages(size) + page);
  });
}

CUresult cuMemHostAlloc(void** address, size_t size, unsigned) {
  return in_context([&] { device.pinned[*address = new char[size]] = size; });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return in_context([&] {
    require(is_pinned(from), "a copy from pageable memory may wait for the stream");
    enqueue(stream, [=] { std::memcpy(on_host(to, size), from, size); });
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return in_context([&] {
    require(is_pinned(to), "a copy to pageable memory waits for the stream");
    enqueue(stream, [=] { std::memcpy(to, on_host(from, size), size); });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return in_context([&] {
    require(to + size <= from || from + size <= to, "the two sides of a copy overlap");
    enqueue(stream, [=] { std::memcpy(on_host(to, size), on_host(from, size), size); });
  });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return in_context([&] {
    run_all();
    std::memcpy(to, on_host(from, size), size);
  });
}

// Streams, events and graphs

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return in_context(
      [&] { *stream = reinterpret_cast<CUstream>(new Stream{flags != CU_STREAM_NON_BLOCKING}); });
}

CUresult cuStreamSynchronize(CUstream) { return in_context(run_all); }

CUresult cuStreamWaitEvent(CUstream, CUevent event, unsigned) {
  return in_context([&] {
    require(object<Event>(event).position > 0, "it waits for an event that was never recorded");
    ++device.counts["cuStreamWaitEvent"];
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return in_context(
      [&] { *event = reinterpret_cast<CUevent>(new Event{flags != CU_EVENT_DISABLE_TIMING}); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context([&] {
    enqueue(stream,
            [time = object<Event>(event).time] { *time = std::chrono::steady_clock::now(); });
    object<Event>(event).position = device.done + device.queue.size();
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return in_context([&] { run_until(object<Event>(event).position); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return in_context([&] {
    const Event& first = object<Event>(start);
    const Event& second = object<Event>(end);
    require(first.is_timed && second.is_timed && second.position <= device.done,
            "the events are not timed, or not complete");
    ++device.counts["cuEventElapsedTime"];
    *milliseconds = std::chrono::duration<float, std::milli>(*second.time - *first.time).count();
  });
}

CUresult cuEventDestroy(CUevent event) {
  return in_context([&] { delete &object<Event>(event); });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return in_context([&] {
    require(stream != nullptr && !object<Stream>(stream).capture, "this stream cannot be captured");
    require(!object<Stream>(stream).is_blocking && mode != CU_STREAM_CAPTURE_MODE_GLOBAL,
            "such a capture makes other threads' calls fail");
    object<Stream>(stream).capture.emplace();
    is_capturing = true;
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return in_context([&] {
    require(std::exchange(is_capturing, false), "this thread began no capture");
    *graph = reinterpret_cast<CUgraph>(
        new Graph(std::exchange(object<Stream>(stream).capture, std::nullopt).value_or(Graph())));
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph, unsigned long long) {
  return in_context(
      [&] { *made = reinterpret_cast<CUgraphExec>(new Graph(object<Graph>(graph))); });
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  return in_context([&] {
    ++device.counts["cuGraphLaunch"];
    for (const Work& work : object<Graph>(graph)) enqueue(stream, work);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return in_context([&] { delete &object<Graph>(graph); });
}
CUresult cuGraphExecDestroy(CUgraphExec graph) {
  return in_context([&] { delete &object<Graph>(graph); });
}

// Kernels

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context(
      [&] { *module = reinterpret_cast<CUmodule>(new Module(static_cast<const char*>(image))); });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context([&] {
    run_all();
    delete &object<Module>(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context([&] {
    std::vector<Kernel>& kernels = object<Module>(module).kernels;
    const auto found = std::ranges::find(kernels, name, &Kernel::name);
    require(found != kernels.end(), "there is no kernel {}", name);
    *function = reinterpret_cast<CUfunction>(&*found);
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  return in_context([&] {
    require(which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, "an unknown attribute");
    *value = static_cast<int>(object<Kernel>(function).block_size);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void** parameters, void** extra) {
  return in_context([&] {
    const Kernel& kernel = object<Kernel>(function);
    require(grid_y * grid_z * block_y * block_z == 1 && extra == nullptr, "it has more dimensions");
    require(blocks > 0 && blocks <= INT32_MAX, "a grid of {} blocks", blocks);
    require(threads > 0 && threads <= std::min(kernel.block_size, 1024U), "a block of {}", threads);
    require(shared <= shared_bytes, "{} bytes of shared memory", shared);
    require(8 * kernel.arguments <= 4096, "{} arguments", kernel.arguments);
    ++device.counts["cuLaunchKernel"];
    std::vector<unsigned long> arguments(kernel.arguments);
    for (size_t i = 0; i < arguments.size(); ++i)
      arguments[i] = object<unsigned long>(parameters[i]);
    enqueue(stream, [=, &kernel] {
      std::vector<unsigned long> own = arguments;
      // An address of the host's becomes one that cannot be used.
      for (size_t i = 0; i < kernel.pointers; ++i) own[i] ^= device_bit;
      if (!is_dry()) run_grid(kernel, blocks, threads, shared, own);
    });
  });
}
