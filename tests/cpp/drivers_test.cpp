// wick declares the drivers' functions itself. This holds those declarations to the real headers.
#include <gtest/gtest.h>

#include <type_traits>

#include "wick/runtime/devices/cuda/nvrtc.h"
#include "wick/runtime/devices/opencl_api.h"

#if __has_include(<CL/cl.h>)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#endif
#if __has_include(<nvrtc.h>)
#include <cublasLt.h>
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
  if constexpr (std::is_same_v<Ours, Theirs>) {
    return true;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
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
               CorrectlyRoundedDivideSqrt, MaxComputeUnits, MaxParameterSize, KernelWorkGroupSize}),
      (Numbers{
          CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_DEVICE_MAX_WORK_GROUP_SIZE,
          CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_GLOBAL_MEM_SIZE,
          CL_DEVICE_LOCAL_MEM_SIZE, CL_DEVICE_NAME, CL_DEVICE_DOUBLE_FP_CONFIG,
          CL_PROGRAM_BUILD_LOG, CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR,
          CL_MEM_READ_WRITE, CL_MEM_COPY_HOST_PTR, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
          CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_MAX_PARAMETER_SIZE, CL_KERNEL_WORK_GROUP_SIZE}));
#else
  GTEST_SKIP() << "its header is not installed";
#endif
}

TEST(Drivers, CudaIsDeclaredAsItsHeadersDo) {
#if __has_include(<nvrtc.h>)
  using namespace runtime::cuda;
  WICK_CUDA_FUNCTIONS(WICK_EXPECT_ALIKE)
  WICK_NVRTC_FUNCTIONS(WICK_EXPECT_ALIKE)
  WICK_CUBLASLT_FUNCTIONS(WICK_EXPECT_ALIKE)
  using Numbers = std::vector<int>;
  EXPECT_EQ((Numbers{OutOfMemory, MaxThreadsPerBlock, MaxSharedMemoryPerBlock, CapabilityMajor,
                     CapabilityMinor, MultiprocessorCount, FunctionMaxThreads, StreamNonBlocking,
                     CaptureThreadLocal, EventWithoutTiming}),
            (Numbers{CUDA_ERROR_OUT_OF_MEMORY, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                     CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
                     CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                     CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                     CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                     CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_STREAM_NON_BLOCKING,
                     CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_EVENT_DISABLE_TIMING}));
  EXPECT_EQ(
      (Numbers{Real32, Real16, RealBFloat16, Compute32, ComputeTf32, Transposed, TransposeA,
               Epilogue, BiasPointer, EpilogueBias, BatchCount, BatchStride, MostWorkspace,
               AlignmentOfA, AlignmentOfA + 3, sizeof(Heuristic)}),
      (Numbers{
          CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_FAST_TF32,
          CUBLAS_OP_T, CUBLASLT_MATMUL_DESC_TRANSA, CUBLASLT_MATMUL_DESC_EPILOGUE,
          CUBLASLT_MATMUL_DESC_BIAS_POINTER, CUBLASLT_EPILOGUE_BIAS,
          CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
          CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, sizeof(cublasLtMatmulHeuristicResult_t)}));
#else
  GTEST_SKIP() << "its headers are not installed";
#endif
}

TEST(Drivers, NvrtcCompilesForWhatTheDriverAndTheGpuTake) {
  using runtime::cuda::nvrtc_target;
  const std::vector older{50, 70, 75, 80, 86, 90};
  const std::vector newer{75, 80, 86, 90, 100, 120};
  EXPECT_EQ(nvrtc_target(12040, older, {12000, 90}), "sm_90");
  EXPECT_EQ(nvrtc_target(12040, older, {13000, 89}), "sm_86");
  EXPECT_EQ(nvrtc_target(12040, older, {12080, 120}), "compute_90");
  EXPECT_EQ(nvrtc_target(12090, older, {12080, 120}), std::nullopt);
  EXPECT_EQ(nvrtc_target(13000, newer, {12080, 90}), std::nullopt);
  EXPECT_EQ(nvrtc_target(13000, newer, {13000, 70}), std::nullopt);
}

}  // namespace
}  // namespace wick::testing
