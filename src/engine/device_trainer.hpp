// One rank's whole training steps. The host runs a step ahead of a GPU, and reads each step's results late.
#pragma once

#include "engine/engine.hpp"
#include "engine/parallel/collectives.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

std::unique_ptr<Trainer> device_trainer(const TrainerInputs& inputs, const Runtime& runtime,
                                        const Mesh& mesh);

}  // namespace accelbench
