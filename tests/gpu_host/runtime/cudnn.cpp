// cuDNN's back end. Its front end, which checks shapes and strides, is compiled into LibTorch and so is real.
// Every graph has one engine, which needs no workspace.
#include <cudnn_graph.h>

#include <vector>

#include "tests/gpu_host/runtime/calls.hpp"
#include "tests/gpu_host/runtime/memory.hpp"
#include "tests/gpu_host/runtime/streams.hpp"

namespace null_cuda {
namespace {

struct Descriptor {
  cudnnBackendDescriptorType_t type;
  std::vector<const void*> operands;
};

Descriptor& descriptor_of(cudnnBackendDescriptor_t handle) { return *reinterpret_cast<Descriptor*>(handle); }

thread_local cudaStream_t dnn_stream;

}  // namespace

extern "C" {

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  create(handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t /*handle*/, cudaStream_t stream) {
  dnn_stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t /*handle*/, cudaStream_t* stream) {
  *stream = dnn_stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* handle) {
  *handle = reinterpret_cast<cudnnBackendDescriptor_t>(new Descriptor{type});
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t handle) {
  delete reinterpret_cast<Descriptor*>(handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t handle) {
  const bool is_plan = descriptor_of(handle).type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
  return is_plan && !trace("cudnn-plan") ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t handle, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t /*type*/, int64_t count,
                                       const void* values) {
  const auto* first = static_cast<const void* const*>(values);
  if (name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
    descriptor_of(handle).operands.assign(first, first + count);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t /*handle*/, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t wanted, int64_t* count,
                                       void* values) {
  const bool is_list = name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE || name == CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE ||
                       name == CUDNN_ATTR_ENGINE_KNOB_INFO || name == CUDNN_ATTR_ENGINECFG_KNOB_CHOICES;
  if (count != nullptr) *count = is_list ? 0 : 1;
  if (values == nullptr || wanted == 0) return CUDNN_STATUS_SUCCESS;
  if (type == CUDNN_TYPE_INT64)
    *static_cast<int64_t*>(values) = name == CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT ? 1 : 0;
  if (type == CUDNN_TYPE_INT32) *static_cast<int32_t*>(values) = 0;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t /*handle*/, cudnnBackendDescriptor_t /*plan*/,
                                  cudnnBackendDescriptor_t pack) {
  const std::vector<const void*>& operands = descriptor_of(pack).operands;
  if (!trace("cudnn operands", operands.size())) return CUDNN_STATUS_EXECUTION_FAILED;
  for (const void* operand : operands) {
    if (reinterpret_cast<uintptr_t>(operand) % 16 == 0 || !is_on_device(operand)) continue;
    fault(cudaSuccess, "cudnnBackendExecute", "an operand is not aligned to 16 bytes");
    return CUDNN_STATUS_BAD_PARAM;
  }
  return enqueue("cudnnBackendExecute", dnn_stream) == cudaSuccess ? CUDNN_STATUS_SUCCESS
                                                                   : CUDNN_STATUS_BAD_PARAM;
}
}

}  // namespace null_cuda
