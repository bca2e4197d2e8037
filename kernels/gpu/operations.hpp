// The host entry point of each operation. ACCELBENCH_GPU names the namespace (cuda, rocm or emulated), so
// that one program can hold the real kernels and their emulation.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/kernel_set.hpp"

#define ACCELBENCH_GPU_QUOTE(name) #name
#define ACCELBENCH_GPU_NAME(name) ACCELBENCH_GPU_QUOTE(name)

namespace accelbench::kernels::ACCELBENCH_GPU {

// The most blocks that leave a partial sum in scratch memory. They do not depend on the device, so neither
// does the split of a sum.
inline constexpr int64_t kWeightGradPartials = 256;
inline constexpr int64_t kFoldPartials = 4096;

inline int64_t scratch_floats(int64_t width) { return std::max(kWeightGradPartials * width, kFoldPartials); }

void rms_norm_forward(const RmsNormForward& op, Launch where);
void rms_norm_backward(const RmsNormBackward& op, Launch where);
void rope(const Rope& op, Launch where);
void swiglu_forward(const SwigluForward& op, Launch where);
void swiglu_backward(const SwigluBackward& op, Launch where);
void cross_entropy(const CrossEntropy& op, Launch where);
void embedding_backward(const EmbeddingBackward& op, Launch where);
void sum_squares(const SumSquares& op, Launch where);
void adamw(const AdamW& op, Launch where);
void fill_weights(const FillWeights& op, Launch where);
void quantise(const Quantise& op, Launch where);

inline constexpr KernelSet kOperations{
    .name = ACCELBENCH_GPU_NAME(ACCELBENCH_GPU),
    .scratch_floats = scratch_floats,
    .rms_norm_forward = rms_norm_forward,
    .rms_norm_backward = rms_norm_backward,
    .rope = rope,
    .swiglu_forward = swiglu_forward,
    .swiglu_backward = swiglu_backward,
    .cross_entropy = cross_entropy,
    .embedding_backward = embedding_backward,
    .sum_squares = sum_squares,
    .adamw = adamw,
    .fill_weights = fill_weights,
    .quantise = quantise,
};

}  // namespace accelbench::kernels::ACCELBENCH_GPU
