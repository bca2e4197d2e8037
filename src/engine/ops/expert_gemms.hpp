// A linear layer of each expert: as LibTorch's grouped GEMM, or as one GEMM after another.
#pragma once

#include "engine/ops/ops.hpp"
#include "engine/runtime.hpp"
#include "util/log.hpp"

namespace accelbench {

/// Where each expert's rows end. It waits for the device. Whatever that wrote, they ascend to `rows`.
std::vector<int64_t> read_ends(const Tensor& ends, int64_t rows);

/// The operation as one for each expert, in order, even where that has no rows. Anything else is itself.
std::vector<Linear> for_each_expert(const Linear& op);
std::vector<LinearBackward> for_each_expert(const LinearBackward& op);

void multiply_grouped(Linear& op);
void multiply_grouped(LinearBackward& op);

/// `grouped` or `loop`, once the first has been held against the second. Throws BadInput if what the job asks
/// for cannot be had.
ExpertGemms choose_expert_gemms(const Job& job, const Runtime& runtime, Warnings& warnings);

}  // namespace accelbench
