// Whole training steps on one device. The host runs ahead of a GPU, and reads each step's results late.
#pragma once

#include <memory>

#include "bench/trainer.hpp"
#include "data/pretrained_weights.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

/// `job` and `samples` must outlive the trainer. Null `pretrained` means seeded weights.
std::unique_ptr<Trainer> device_trainer(const Job& job, const Runtime& runtime, const SampleRange& samples,
                                        const PretrainedWeights* pretrained, Warnings& warnings);

}  // namespace accelbench
