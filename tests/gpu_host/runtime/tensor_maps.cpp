// The descriptors through which sm_90's grouped GEMM reads and writes its operands.
#include <cuda.h>

#include <algorithm>
#include <cstring>

#include "tests/gpu_host/runtime/calls.hpp"

namespace null_cuda {
namespace {

CUresult encode_tensor_map(CUtensorMap* map, CUtensorMapDataType /*type*/, cuuint32_t rank, void* address,
                           const cuuint64_t* /*sizes*/, const cuuint64_t* strides, const cuuint32_t* /*box*/,
                           const cuuint32_t* /*steps*/, CUtensorMapInterleave /*interleave*/,
                           CUtensorMapSwizzle /*swizzle*/, CUtensorMapL2promotion /*promotion*/,
                           CUtensorMapFloatOOBfill /*fill*/) {
  constexpr uint64_t kAlignment = 16;
  *map = {};
  if (reinterpret_cast<uintptr_t>(address) % kAlignment == 0 &&
      std::all_of(strides, strides + rank - 1, [](cuuint64_t stride) { return stride % kAlignment == 0; }))
    return CUDA_SUCCESS;
  fault(cudaErrorInvalidValue, "cuTensorMapEncodeTiled", "an address or a stride is no multiple of 16 bytes");
  return CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

extern "C" cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function,
                                                        unsigned /*version*/, unsigned long long /*flags*/,
                                                        cudaDriverEntryPointQueryResult* status) {
  const bool is_known = std::strcmp(symbol, "cuTensorMapEncodeTiled") == 0;
  *function = is_known ? reinterpret_cast<void*>(&encode_tensor_map) : nullptr;
  if (status != nullptr)
    *status = is_known ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return cudaSuccess;
}

}  // namespace null_cuda
