#include "kernels/cpu/isa_set.hpp"

#include "kernels/cpu/amx.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

constinit const CpuKernelSet kSet = {
    {.name = ACCELBENCH_ISA_NAME,
     .scratch_floats = [](int64_t dim) { return kReductionParts * dim; },
     ACCELBENCH_KERNELS(ACCELBENCH_KERNEL_INITIALISER)},
    attention_forward,
    attention_backward,
    gemm,
    add_bf16,
    Packing<Bf16>::kPerWord == 2,
    kLanes >= 8 && !kHasAmx,
};

}  // namespace accelbench::kernels::ACCELBENCH_ISA
