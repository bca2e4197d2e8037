#include "kernels/gpu/gpu_kernels.hpp"

#include "kernels/gpu/operations.hpp"

namespace accelbench::kernels {

const KernelSet& gpu_kernels() { return ACCELBENCH_GPU::kSet; }

}  // namespace accelbench::kernels
