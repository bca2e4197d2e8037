// cuBLAS and cuBLASLt: each GEMM's operands must lie on the device, and obey the rules of fp8.
#include <cublasLt.h>

#include <array>

#include "tests/gpu_host/runtime/calls.hpp"
#include "tests/gpu_host/runtime/memory.hpp"
#include "tests/gpu_host/runtime/streams.hpp"

namespace null_cuda {
namespace {

/// Column-major, as it is stored.
struct Layout {
  cudaDataType type;
  int64_t rows;
  int64_t columns;
  int64_t stride;

  int64_t element_bytes() const {
    if (type == CUDA_R_64F) return 8;
    if (type == CUDA_R_32F) return 4;
    return type == CUDA_R_16BF || type == CUDA_R_16F ? 2 : 1;
  }
};

struct Operand {
  const void* data;
  Layout layout;
};

struct MatmulSettings {
  bool accumulates_fast = false;
};

thread_local cudaStream_t blas_stream;

Layout stored(cudaDataType type, cublasOperation_t operation, int rows, int columns, int stride) {
  return operation == CUBLAS_OP_N ? Layout{type, rows, columns, stride} : Layout{type, columns, rows, stride};
}

const char* flaw_of(const std::array<Operand, 3>& operands) {
  const Layout& a = operands[0].layout;
  if (a.type == CUDA_R_8F_E5M2 && operands[1].layout.type == a.type) return "both operands are e5m2";
  for (const auto& [data, layout] : operands) {
    const int64_t bytes = ((layout.columns - 1) * layout.stride + layout.rows) * layout.element_bytes();
    if (layout.stride < layout.rows || !is_on_device(data, bytes))
      return "an operand has a short stride, or is not on the device";
    const bool is_aligned =
        reinterpret_cast<uintptr_t>(data) % 16 == 0 && layout.stride * layout.element_bytes() % 16 == 0;
    if (a.element_bytes() == 1 && !is_aligned) return "fp8 operands must be aligned to 16 bytes";
  }
  return nullptr;
}

/// `beta` is fp32, but for an fp64 result.
cublasStatus_t gemm(const std::array<Operand, 3>& operands, const void* beta, cudaStream_t stream,
                    MatmulSettings settings = {}) {
  const Layout& a = operands[0].layout;
  const Layout& c = operands[2].layout;
  const bool adds = c.type == CUDA_R_64F ? *static_cast<const double*>(beta) != 0
                                         : is_on_device(beta) || *static_cast<const float*>(beta) != 0;
  if (!trace("blas bytes", a.element_bytes(), c.element_bytes(), "m", c.rows, "n", c.columns, "k",
             a.rows * a.columns / c.rows, adds ? "adds" : "overwrites",
             settings.accumulates_fast ? "fast" : "precise"))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const char* flaw = flaw_of(operands);
  if (flaw != nullptr) fault(cudaSuccess, "a GEMM", flaw);
  return flaw == nullptr && enqueue("a GEMM", stream) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                                     : CUBLAS_STATUS_INVALID_VALUE;
}

const Layout& layout_of(cublasLtMatrixLayout_t handle) { return *reinterpret_cast<Layout*>(handle); }

}  // namespace

extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  create(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  create(handle);
  return CUBLAS_STATUS_SUCCESS;
}

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

cublasStatus_t cublasSetStream_v2(cublasHandle_t /*handle*/, cudaStream_t stream) {
  blas_stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t /*handle*/, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                            int n, int k, const void* /*alpha*/, const void* a, cudaDataType type_a, int lda,
                            const void* b, cudaDataType type_b, int ldb, const void* beta, void* c,
                            cudaDataType type_c, int ldc, cublasComputeType_t /*compute_type*/,
                            cublasGemmAlgo_t /*algorithm*/) {
  return gemm({{{a, stored(type_a, op_a, m, k, lda)},
                {b, stored(type_b, op_b, k, n, ldb)},
                {c, {type_c, m, n, ldc}}}},
              beta, blas_stream);
}

cublasStatus_t cublasSgemm_v2(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                              int n, int k, const float* alpha, const float* a, int lda, const float* b,
                              int ldb, const float* beta, float* c, int ldc) {
  return cublasGemmEx(handle, op_a, op_b, m, n, k, alpha, a, CUDA_R_32F, lda, b, CUDA_R_32F, ldb, beta, c,
                      CUDA_R_32F, ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t cublasDgemm_v2(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                              int n, int k, const double* alpha, const double* a, int lda, const double* b,
                              int ldb, const double* beta, double* c, int ldc) {
  return cublasGemmEx(handle, op_a, op_b, m, n, k, alpha, a, CUDA_R_64F, lda, b, CUDA_R_64F, ldb, beta, c,
                      CUDA_R_64F, ldc, CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* handle, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t stride) {
  *handle = reinterpret_cast<cublasLtMatrixLayout_t>(
      new Layout{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), stride});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* handle, cublasComputeType_t /*compute_type*/,
                                        cudaDataType_t /*scale_type*/) {
  *handle = reinterpret_cast<cublasLtMatmulDesc_t>(new MatmulSettings);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t attribute, const void* value,
                                              size_t /*bytes*/) {
  if (attribute == CUBLASLT_MATMUL_DESC_FAST_ACCUM)
    reinterpret_cast<MatmulSettings*>(handle)->accumulates_fast = *static_cast<const int8_t*>(value) != 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatmulPreference_t,
                                              int /*wanted*/, cublasLtMatmulHeuristicResult_t* results,
                                              int* count) {
  *results = {};
  *count = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t settings,
                              const void* /*alpha*/, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* /*c*/, cublasLtMatrixLayout_t /*c_layout*/, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* /*algorithm*/,
                              void* /*workspace*/, size_t /*workspace_bytes*/, cudaStream_t stream) {
  return gemm({{{a, layout_of(a_layout)}, {b, layout_of(b_layout)}, {d, layout_of(d_layout)}}}, beta, stream,
              *reinterpret_cast<MatmulSettings*>(settings));
}
}

}  // namespace null_cuda
