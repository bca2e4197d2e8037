// The kernels of the instruction set being compiled. kernel_set.hpp and cpu_kernels.hpp give the contracts.
#pragma once

#include "kernels/cpu/cpu_kernels.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

void rms_norm_forward(const RmsNormForward& args, Launch launch);
void rms_norm_backward(const RmsNormBackward& args, Launch launch);
void rope(const Rope& args, Launch launch);
void swiglu_forward(const SwigluForward& args, Launch launch);
void swiglu_backward(const SwigluBackward& args, Launch launch);
void cross_entropy(const CrossEntropy& args, Launch launch);
void embedding_backward(const EmbeddingBackward& args, Launch launch);
void sum_squares(const SumSquares& args, Launch launch);
void adamw(const AdamW& args, Launch launch);
void fill_weights(const FillWeights& args, Launch launch);
void quantise(const Quantise& args, Launch launch);
void attention_forward(const Attention& args);
void attention_backward(const Attention& args, const AttentionGradients& grads);
void matrix_product(const MatrixProduct& args);
void add_bf16(int64_t count, const void* addend, float* total);

extern const CpuKernelSet kSet;

}  // namespace accelbench::kernels::ACCELBENCH_ISA
