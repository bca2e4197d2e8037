// The few things that only a GPU's LibTorch can supply. CMake picks present.cpp or absent.cpp.
#pragma once

#include <c10/core/Device.h>

#include <functional>

#include "kernels/kernel_set.hpp"

namespace accelbench {

const kernels::KernelSet& gpu_kernel_set();

/// LibTorch's current stream on `device`, as a cudaStream_t or hipStream_t.
void* current_gpu_stream(c10::Device device);

/// Records what `work` queues on the current stream, without running it, and returns what replays it.
/// That stream must not be the default one.
std::function<void()> capture_graph(const std::function<void()>& work);

}  // namespace accelbench
