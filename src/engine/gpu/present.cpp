// Hipify renames LibTorch's CUDA headers for ROCm, but keeps these classes and functions as they are.
#ifdef USE_ROCM
#include <ATen/hip/HIPGraph.h>
#else
#include <ATen/cuda/CUDAGraph.h>
#endif

#include <memory>

#include "engine/gpu/gpu.hpp"
#include "kernels/gpu/gpu_kernels.hpp"

// Part of LibTorch's stable C interface. Its header declares it only under a macro that is not exported.
extern "C" int32_t aoti_torch_get_current_cuda_stream(int32_t device_index, void** stream);

namespace accelbench {

const kernels::KernelSet& gpu_kernel_set() { return kernels::gpu_kernels(); }

void* current_gpu_stream(c10::Device device) {
  void* stream = nullptr;
  TORCH_CHECK(aoti_torch_get_current_cuda_stream(device.index(), &stream) == 0, "LibTorch has no stream on ",
              device);
  return stream;
}

std::function<void()> capture_graph(const std::function<void()>& work) {
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  graph->capture_begin();
  work();
  graph->capture_end();
  return [graph] { graph->replay(); };
}

}  // namespace accelbench
