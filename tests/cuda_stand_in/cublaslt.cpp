// The products that wick asks of cuBLASLt, as its manual defines them.
#include <cublasLt.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <map>

#include "stand_in.h"

namespace {

using namespace stand_in;

/// Any of the library's descriptors. Its attributes are numbers.
struct Descriptor {
  int64_t get(int attribute, int64_t otherwise = 0) const {
    return attributes.contains(attribute) ? attributes.at(attribute) : otherwise;
  }

  int type = 0;
  int64_t rows = 0, columns = 0, leading = 0;
  std::map<int, int64_t> attributes;
};

Descriptor& own(void* handle) { return *static_cast<Descriptor*>(handle); }

template <class Handle>
cublasStatus_t make(Handle* handle, Descriptor descriptor) {
  *handle = reinterpret_cast<Handle>(new Descriptor(std::move(descriptor)));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy(void* handle) {
  delete &own(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set(void* handle, int attribute, const void* value, size_t size, bool is_wide) {
  if (size != (is_wide ? 8 : 4)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&(own(handle).attributes[attribute] = 0), value, size);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t status_of(const std::function<void()>& call) {
  return in_context(call) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

float from_float16(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

/// One of a batch, by columns.
struct Matrix {
  Matrix(const Descriptor& layout, const void* address, int64_t batch) : layout(layout) {
    const int64_t size = layout.type == CUDA_R_32F ? 4 : 2;
    const int64_t first = batch * layout.get(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
    data = on_host(reinterpret_cast<CUdeviceptr>(address) + first * size,
                   ((layout.columns - 1) * layout.leading + layout.rows) * size);
  }

  float at(int64_t row, int64_t column) const {
    const int64_t i = column * layout.leading + row;
    if (layout.type == CUDA_R_32F) return static_cast<float*>(data)[i];
    const uint16_t bits = static_cast<uint16_t*>(data)[i];
    return layout.type == CUDA_R_16F ? from_float16(bits)
                                     : std::bit_cast<float>(uint32_t{bits} << 16);
  }

  const Descriptor& layout;
  void* data;
};

void multiply(const Descriptor& operation, Matrix a, Matrix b, Matrix d) {
  const bool is_transposed = operation.get(CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T;
  const uint32_t kept = operation.type == CUBLAS_COMPUTE_32F_FAST_TF32 ? ~0x1fffU : ~0U;
  const auto rounded = [&](float x) {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & kept);
  };
  const auto* bias = operation.get(CUBLASLT_MATMUL_DESC_EPILOGUE) == CUBLASLT_EPILOGUE_BIAS
                         ? static_cast<float*>(on_host(
                               operation.get(CUBLASLT_MATMUL_DESC_BIAS_POINTER), 4 * d.layout.rows))
                         : nullptr;
  for (int64_t j = 0; j < d.layout.columns; ++j) {
    for (int64_t i = 0; i < d.layout.rows; ++i) {
      double sum = bias != nullptr ? bias[i] : 0;
      for (int64_t k = 0; k < b.layout.rows; ++k)
        sum += double{rounded(is_transposed ? a.at(k, i) : a.at(i, k))} * rounded(b.at(k, j));
      static_cast<float*>(d.data)[j * d.layout.leading + i] = static_cast<float>(sum);
    }
  }
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return status_of([&] { make(handle, {}); });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* made, cublasComputeType_t type,
                                        cudaDataType_t scale) {
  return scale == CUDA_R_32F ? make(made, {type}) : CUBLAS_STATUS_NOT_SUPPORTED;
}
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* made, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return make(made, {type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
}
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* made) {
  return make(made, {});
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t done) { return destroy(done); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t done) { return destroy(done); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t done) {
  return destroy(done);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t of,
                                              cublasLtMatmulDescAttributes_t which,
                                              const void* value, size_t size) {
  return set(of, which, value, size, which == CUBLASLT_MATMUL_DESC_BIAS_POINTER);
}
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t of,
                                                cublasLtMatrixLayoutAttribute_t which,
                                                const void* value, size_t size) {
  return set(of, which, value, size, which == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t of,
                                                    cublasLtMatmulPreferenceAttributes_t which,
                                                    const void* value, size_t size) {
  return set(of, which, value, size, which == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

/// The algorithm is the alignment that it relies on.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t wishes, int,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* count) {
  return status_of([&] {
    results[0] = {};
    for (int i = 0; i < 4; ++i)
      results[0].algo.data[i] =
          own(wishes).get(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i, 256);
    *count = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t of_a, const void* b,
                              cublasLtMatrixLayout_t of_b, const void* beta, const void* c,
                              cublasLtMatrixLayout_t, void* d, cublasLtMatrixLayout_t of_d,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  return status_of([&] {
    require(*static_cast<const float*>(alpha) == 1 && *static_cast<const float*>(beta) == 0,
            "it scales");
    on_host(reinterpret_cast<CUdeviceptr>(workspace), workspace_bytes);
    for (int i = 0; const void* matrix : {a, b, c, static_cast<const void*>(d)})
      require(reinterpret_cast<uintptr_t>(matrix) % algorithm->data[i++] == 0,
              "a matrix is misaligned");
    const bool is_transposed = own(operation).get(CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T;
    const auto [rows, depth] = is_transposed ? std::pair(own(of_a).columns, own(of_a).rows)
                                             : std::pair(own(of_a).rows, own(of_a).columns);
    require(rows == own(of_d).rows && depth == own(of_b).rows &&
                own(of_b).columns == own(of_d).columns && own(of_a).type == own(of_b).type &&
                own(of_d).type == CUDA_R_32F,
            "the matrices do not fit");
    enqueue(stream, [=, how = own(operation), x = own(of_a), y = own(of_b), z = own(of_d)] {
      for (int64_t i = 0; !is_dry() && i < z.get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1); ++i)
        multiply(how, {x, a, i}, {y, b, i}, {z, d, i});
    });
  });
}
