// What wick uses of OpenCL 1.2.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wick::runtime::opencl {

using Handle = void*;
using Status = int32_t;
using Count = uint32_t;
using Bits = uint64_t;

enum : Status { AllocationFailure = -4, OutOfHostMemory = -6 };

enum : uint32_t {
  MaxComputeUnits = 0x1002,
  MaxWorkGroupSize = 0x1004,
  MaxParameterSize = 0x1017,
  KernelWorkGroupSize = 0x11B0,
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

// clang-format off
#define WICK_OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs, Status(Count, Handle*, Count*)) \
  X(clGetDeviceIDs, Status(Handle, Bits, Count, Handle*, Count*)) \
  X(clGetDeviceInfo, Status(Handle, uint32_t, size_t, void*, size_t*)) \
  X(clCreateContext, Handle(const intptr_t*, Count, const Handle*, void*, void*, Status*)) \
  X(clCreateCommandQueue, Handle(Handle, Handle, Bits, Status*)) \
  X(clCreateBuffer, Handle(Handle, Bits, size_t, const void*, Status*)) \
  X(clReleaseMemObject, Status(Handle)) \
  X(clEnqueueReadBuffer, Status(Handle, Handle, uint32_t, size_t, size_t, void*, \
                                Count, const Handle*, Handle*)) \
  X(clEnqueueWriteBuffer, Status(Handle, Handle, uint32_t, size_t, size_t, const void*, \
                                 Count, const Handle*, Handle*)) \
  X(clEnqueueCopyBuffer, Status(Handle, Handle, Handle, size_t, size_t, size_t, \
                                Count, const Handle*, Handle*)) \
  X(clCreateProgramWithSource, Handle(Handle, Count, const char* const*, const size_t*, Status*)) \
  X(clBuildProgram, Status(Handle, Count, const Handle*, const char*, void*, void*)) \
  X(clGetProgramBuildInfo, Status(Handle, Handle, uint32_t, size_t, void*, size_t*)) \
  X(clReleaseProgram, Status(Handle)) \
  X(clCreateKernel, Handle(Handle, const char*, Status*)) \
  X(clGetKernelWorkGroupInfo, Status(Handle, Handle, uint32_t, size_t, void*, size_t*)) \
  X(clReleaseKernel, Status(Handle)) \
  X(clSetKernelArg, Status(Handle, Count, size_t, const void*)) \
  X(clEnqueueNDRangeKernel, Status(Handle, Handle, Count, const size_t*, const size_t*, \
                                   const size_t*, Count, const Handle*, Handle*)) \
  X(clFlush, Status(Handle)) \
  X(clFinish, Status(Handle))
// clang-format on

}  // namespace wick::runtime::opencl
