// The kernels of the instruction set being compiled. kernel_set.hpp and cpu_kernels.hpp give the contracts.
#pragma once

#include "kernels/cpu/cpu_kernels.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

ACCELBENCH_KERNELS(ACCELBENCH_KERNEL_DECLARATION)

void attention_forward(const Attention& args);
void attention_backward(const Attention& args, const AttentionGradients& grads);
void gemm(const Gemm& args);
void add_bf16(int64_t count, const void* addend, float* total);

extern const CpuKernelSet kSet;

}  // namespace accelbench::kernels::ACCELBENCH_ISA
