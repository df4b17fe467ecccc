// What wick uses of CUDA's driver API, and of NVRTC.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wick::runtime::cuda {

using Handle = void*;
using Status = int;
using Address = uint64_t;

enum : int {
  OutOfMemory = 2,
  MaxThreadsPerBlock = 1,
  MaxSharedMemoryPerBlock = 8,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
};

// clang-format off
#define WICK_CUDA_FUNCTIONS(X) \
  X(cuInit, Status(unsigned)) \
  X(cuGetErrorString, Status(Status, const char**)) \
  X(cuDeviceGetCount, Status(int*)) \
  X(cuDeviceGet, Status(int*, int)) \
  X(cuDeviceGetName, Status(char*, int, int)) \
  X(cuDeviceGetAttribute, Status(int*, int, int)) \
  X(cuDeviceTotalMem_v2, Status(size_t*, int)) \
  X(cuDevicePrimaryCtxRetain, Status(Handle*, int)) \
  X(cuCtxSetCurrent, Status(Handle)) \
  X(cuMemAlloc_v2, Status(Address*, size_t)) \
  X(cuMemFree_v2, Status(Address)) \
  X(cuMemcpyHtoDAsync_v2, Status(Address, const void*, size_t, Handle)) \
  X(cuMemcpyDtoH_v2, Status(void*, Address, size_t)) \
  X(cuMemcpyDtoDAsync_v2, Status(Address, Address, size_t, Handle)) \
  X(cuStreamSynchronize, Status(Handle)) \
  X(cuModuleLoadData, Status(Handle*, const void*)) \
  X(cuModuleUnload, Status(Handle)) \
  X(cuModuleGetFunction, Status(Handle*, Handle, const char*)) \
  X(cuLaunchKernel, Status(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                           unsigned, Handle, const void**, void**))
// clang-format on

// clang-format off
#define WICK_NVRTC_FUNCTIONS(X) \
  X(nvrtcCreateProgram, Status(Handle*, const char*, const char*, int, const char* const*, \
                               const char* const*)) \
  X(nvrtcDestroyProgram, Status(Handle*)) \
  X(nvrtcCompileProgram, Status(Handle, int, const char* const*)) \
  X(nvrtcGetProgramLogSize, Status(Handle, size_t*)) \
  X(nvrtcGetProgramLog, Status(Handle, char*)) \
  X(nvrtcGetCUBINSize, Status(Handle, size_t*)) \
  X(nvrtcGetCUBIN, Status(Handle, char*))
// clang-format on

}  // namespace wick::runtime::cuda
