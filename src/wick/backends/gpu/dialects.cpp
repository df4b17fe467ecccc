#include "wick/backends/gpu/dialect.h"

namespace wick::gpu {

const Dialect opencl_c{.prelude = R"(#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define GLOBAL __global
#define LOCAL __local
#define GROUP get_group_id(0)
#define THREAD get_local_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
typedef char schar;
static float from_float16(ushort bits) { return vload_half(0, (const half*)&bits); }
static ushort to_float16(float x) { ushort bits; vstore_half_rte(x, 0, (half*)&bits); return bits; }
)",
                       .kernel =
                           "__kernel __attribute__((reqd_work_group_size({1}, 1, 1)))\n"
                           "void {0}({2}, __local ulong* scratch) {{\n",
                       .array_parameter = "__global uchar* buffer{0}, long offset{0}",
                       .array = "(buffer{0} + offset{0})"};

const Dialect cuda_c{.prelude = R"(#define GLOBAL
#define LOCAL
#define GROUP blockIdx.x
#define THREAD threadIdx.x
#define BARRIER __syncthreads()
#define as_float __uint_as_float
#define as_uint __float_as_uint
#define as_double __longlong_as_double
#define as_ulong (ulong)__double_as_longlong
typedef signed char schar;
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
extern __shared__ ulong scratch[];
__device__ float from_float16(ushort bits) { float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }
__device__ ushort to_float16(float x) { ushort bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits; }
)",
                     .kernel = "extern \"C\" __global__ void __launch_bounds__({1}) {0}({2}) {{\n",
                     .array_parameter = "uchar* buffer{0}",
                     .array = "buffer{0}"};

}  // namespace wick::gpu
