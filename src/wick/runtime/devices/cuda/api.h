// What wick uses of CUDA's driver API, of NVRTC and of cuBLASLt.
#pragma once

#include <array>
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
  MultiprocessorCount = 16,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  FunctionMaxThreads = 0,
  StreamNonBlocking = 1,
  CaptureThreadLocal = 1,
  EventWithoutTiming = 2,
};

/// cuBLASLt's.
enum : int {
  Real32 = 0,
  Real16 = 2,
  RealBFloat16 = 14,
  Compute32 = 68,
  ComputeTf32 = 77,
  Transposed = 1,
  TransposeA = 3,
  Epilogue = 7,
  BiasPointer = 8,
  EpilogueBias = 4,
  BatchCount = 5,
  BatchStride = 6,
  MostWorkspace = 1,
  /// Those of B, C and D follow it.
  AlignmentOfA = 5,
};

/// It begins with the algorithm.
struct Heuristic {
  std::array<uint64_t, 12> words;
};

// clang-format off
#define WICK_CUDA_FUNCTIONS(X) \
  X(cuInit, Status(unsigned)) \
  X(cuGetErrorString, Status(Status, const char**)) \
  X(cuDriverGetVersion, Status(int*)) \
  X(cuDeviceGetCount, Status(int*)) \
  X(cuDeviceGet, Status(int*, int)) \
  X(cuDeviceGetName, Status(char*, int, int)) \
  X(cuDeviceGetAttribute, Status(int*, int, int)) \
  X(cuDeviceTotalMem_v2, Status(size_t*, int)) \
  X(cuDevicePrimaryCtxRetain, Status(Handle*, int)) \
  X(cuCtxPushCurrent_v2, Status(Handle)) \
  X(cuCtxPopCurrent_v2, Status(Handle*)) \
  X(cuMemHostAlloc, Status(void**, size_t, unsigned)) \
  X(cuMemAlloc_v2, Status(Address*, size_t)) \
  X(cuMemFree_v2, Status(Address)) \
  X(cuMemcpyHtoDAsync_v2, Status(Address, const void*, size_t, Handle)) \
  X(cuMemcpyDtoH_v2, Status(void*, Address, size_t)) \
  X(cuMemcpyDtoDAsync_v2, Status(Address, Address, size_t, Handle)) \
  X(cuMemcpyDtoHAsync_v2, Status(void*, Address, size_t, Handle)) \
  X(cuStreamCreate, Status(Handle*, unsigned)) \
  X(cuStreamSynchronize, Status(Handle)) \
  X(cuStreamWaitEvent, Status(Handle, Handle, unsigned)) \
  X(cuStreamBeginCapture_v2, Status(Handle, int)) \
  X(cuStreamEndCapture, Status(Handle, Handle*)) \
  X(cuGraphInstantiateWithFlags, Status(Handle*, Handle, uint64_t)) \
  X(cuGraphLaunch, Status(Handle, Handle)) \
  X(cuGraphDestroy, Status(Handle)) \
  X(cuGraphExecDestroy, Status(Handle)) \
  X(cuEventCreate, Status(Handle*, unsigned)) \
  X(cuEventRecord, Status(Handle, Handle)) \
  X(cuEventSynchronize, Status(Handle)) \
  X(cuEventElapsedTime, Status(float*, Handle, Handle)) \
  X(cuEventDestroy_v2, Status(Handle)) \
  X(cuFuncGetAttribute, Status(int*, int, Handle)) \
  X(cuModuleLoadData, Status(Handle*, const void*)) \
  X(cuModuleUnload, Status(Handle)) \
  X(cuModuleGetFunction, Status(Handle*, Handle, const char*)) \
  X(cuLaunchKernel, Status(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                           unsigned, Handle, const void**, void**))
// clang-format on

// clang-format off
#define WICK_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion, Status(int*, int*)) \
  X(nvrtcGetNumSupportedArchs, Status(int*)) \
  X(nvrtcGetSupportedArchs, Status(int*)) \
  X(nvrtcGetPTXSize, Status(Handle, size_t*)) \
  X(nvrtcGetPTX, Status(Handle, char*)) \
  X(nvrtcCreateProgram, Status(Handle*, const char*, const char*, int, const char* const*, \
                               const char* const*)) \
  X(nvrtcDestroyProgram, Status(Handle*)) \
  X(nvrtcCompileProgram, Status(Handle, int, const char* const*)) \
  X(nvrtcGetProgramLogSize, Status(Handle, size_t*)) \
  X(nvrtcGetProgramLog, Status(Handle, char*)) \
  X(nvrtcGetCUBINSize, Status(Handle, size_t*)) \
  X(nvrtcGetCUBIN, Status(Handle, char*))

#define WICK_CUBLASLT_FUNCTIONS(X) \
  X(cublasLtCreate, Status(Handle*)) \
  X(cublasLtMatmulDescCreate, Status(Handle*, int, int)) \
  X(cublasLtMatmulDescSetAttribute, Status(Handle, int, const void*, size_t)) \
  X(cublasLtMatmulDescDestroy, Status(Handle)) \
  X(cublasLtMatrixLayoutCreate, Status(Handle*, int, uint64_t, uint64_t, int64_t)) \
  X(cublasLtMatrixLayoutSetAttribute, Status(Handle, int, const void*, size_t)) \
  X(cublasLtMatrixLayoutDestroy, Status(Handle)) \
  X(cublasLtMatmulPreferenceCreate, Status(Handle*)) \
  X(cublasLtMatmulPreferenceSetAttribute, Status(Handle, int, const void*, size_t)) \
  X(cublasLtMatmulPreferenceDestroy, Status(Handle)) \
  X(cublasLtMatmulAlgoGetHeuristic, Status(Handle, Handle, Handle, Handle, Handle, Handle, Handle, \
                                           int, void*, int*)) \
  X(cublasLtMatmul, Status(Handle, Handle, const void*, const void*, Handle, const void*, Handle, \
                           const void*, const void*, Handle, void*, Handle, const void*, void*, \
                           size_t, Handle))
// clang-format on

}  // namespace wick::runtime::cuda
