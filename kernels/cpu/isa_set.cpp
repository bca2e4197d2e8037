#include "kernels/cpu/isa_set.hpp"

#include "kernels/cpu/amx.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

constinit const CpuKernelSet kSet = {
    {
        .name = ACCELBENCH_ISA_NAME,
        .scratch_floats = [](int64_t width) { return kReductionParts * width; },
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
    },
    attention_forward,
    attention_backward,
    matrix_product,
    add_bf16,
    Packing<Bf16>::kPerWord == 2,
    kLanes >= 8 && !kHasAmx,
};

}  // namespace accelbench::kernels::ACCELBENCH_ISA
