// wick declares the drivers' functions itself. This holds those declarations to the real headers.
#include <gtest/gtest.h>

#include <type_traits>

#include "wick/runtime/devices/cuda_api.h"
#include "wick/runtime/devices/opencl_api.h"

#if __has_include(<CL/cl.h>)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#endif
#if __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>
#endif

namespace wick::testing {
namespace {

template <class T>
concept Whole = std::is_integral_v<T> || std::is_enum_v<T>;

/// Numbers of one width, or pointers to such. `void` stands for a driver's structure or a callback.
template <class Ours, class Theirs>
constexpr bool is_passed_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return is_passed_alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (Whole<Ours> && Whole<Theirs>) {
    return sizeof(Ours) == sizeof(Theirs);
  } else {
    return std::is_void_v<Ours> && !Whole<Theirs> && !std::is_pointer_v<Theirs>;
  }
}

template <class Result, class... Ours, class TheirResult, class... Theirs>
constexpr bool are_alike(Result (*)(Ours...), TheirResult (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
    return is_passed_alike<Result, TheirResult>() && (is_passed_alike<Ours, Theirs>() && ...);
  } else {
    return false;
  }
}

template <class Ours, class Theirs>
constexpr bool is_declared_alike =
    are_alike(static_cast<Ours*>(nullptr), static_cast<Theirs*>(nullptr));

#define WICK_EXPECT_ALIKE(name, ...) \
  EXPECT_TRUE((is_declared_alike<__VA_ARGS__, decltype(::name)>)) << #name;

TEST(Drivers, TheComparisonSeesADifference) {
  EXPECT_TRUE((is_declared_alike<int(void*, uint64_t*), unsigned(std::string*, int64_t*)>));
  EXPECT_FALSE((is_declared_alike<int(int), int(int, int)>));
  EXPECT_FALSE((is_declared_alike<int(int), int(int64_t)>));
  EXPECT_FALSE((is_declared_alike<int(int*), int(int64_t*)>));
  EXPECT_FALSE((is_declared_alike<int(void*), int(void**)>));
}

TEST(Drivers, OpenCLIsDeclaredAsItsHeaderDoes) {
#if __has_include(<CL/cl.h>)
  using namespace runtime::opencl;
  WICK_OPENCL_FUNCTIONS(WICK_EXPECT_ALIKE)
  using Numbers = std::vector<int64_t>;
  EXPECT_EQ(
      (Numbers{AllocationFailure, OutOfHostMemory, MaxWorkGroupSize, MaxMemAllocSize,
               SingleFpConfig, GlobalMemSize, LocalMemSize, DeviceName, DoubleFpConfig,
               ProgramBuildLog, TypeGpu, TypeOthers, MemReadWrite, MemCopyHostPtr,
               CorrectlyRoundedDivideSqrt}),
      (Numbers{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
               CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE,
               CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_LOCAL_MEM_SIZE,
               CL_DEVICE_NAME, CL_DEVICE_DOUBLE_FP_CONFIG, CL_PROGRAM_BUILD_LOG, CL_DEVICE_TYPE_GPU,
               CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR, CL_MEM_READ_WRITE,
               CL_MEM_COPY_HOST_PTR, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT}));
#else
  GTEST_SKIP() << "its header is not installed";
#endif
}

TEST(Drivers, CudaIsDeclaredAsItsHeadersDo) {
#if __has_include(<nvrtc.h>)
  using namespace runtime::cuda;
  WICK_CUDA_FUNCTIONS(WICK_EXPECT_ALIKE)
  WICK_NVRTC_FUNCTIONS(WICK_EXPECT_ALIKE)
  using Numbers = std::vector<int>;
  EXPECT_EQ((Numbers{OutOfMemory, MaxThreadsPerBlock, MaxSharedMemoryPerBlock, CapabilityMajor,
                     CapabilityMinor}),
            (Numbers{CUDA_ERROR_OUT_OF_MEMORY, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                     CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
                     CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                     CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR}));
#else
  GTEST_SKIP() << "its headers are not installed";
#endif
}

}  // namespace
}  // namespace wick::testing
