// Streams, and the rules that hold while a graph is being captured.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

namespace null_cuda {

enum class Unless { never, relaxed };

/// For a call that is a fault during a capture, unless it allows the thread's relaxed capture mode.
cudaError_t outside_capture(const char* call, Unless unless = Unless::never);

/// For work on a stream, which during a capture must be one that the capture records.
cudaError_t enqueue(const std::string& call, cudaStream_t stream);

/// Lower is more urgent, and 0 is the default.
int priority_of(cudaStream_t stream);

}  // namespace null_cuda
