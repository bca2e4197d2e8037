// `--engine transformers`: the same benchmarks, with the steps computed by Transformers and PyTorch's AdamW.
#pragma once

#include "accelbench/hardware.hpp"
#include "bench/ranks/ranks.hpp"
#include "bench/trainer.hpp"
#include "python/worker.hpp"

namespace accelbench {

/// Asks Transformers about a config.json that our engine cannot train. Throws BadInput if it cannot either.
ModelSource foreign_model(PythonWorker& worker, const std::filesystem::path& config_path,
                          std::optional<int64_t> layers);

/// Of the tensors in a foreign model's folder, as they are stored.
std::string foreign_weights_digest(const ModelSource& model);

/// All of the arguments must outlive the trainer.
std::unique_ptr<Trainer> transformers_trainer(PythonWorker& worker, const Job& job,
                                              const SampleRange& samples, const DeviceInfo& device,
                                              Ranks& ranks);

}  // namespace accelbench
